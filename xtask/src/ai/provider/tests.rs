use super::*;
use crate::config::HostRule;

/// `settings` is `NAME=VALUE` words. Every unrelated key is set too, and must stay behind.
fn resolve(tool: Tool, settings: &str) -> Result<Provider> {
    let others = "AWS_PROFILE=work NPM_TOKEN=made-up METRICSAI_WEBHOOK_KEY=made-up";
    let words = settings.split_whitespace().chain(others.split(' '));
    let pairs: Vec<_> = words.filter_map(|word| word.split_once('=')).collect();
    super::resolve(tool, &Vars::of(&pairs))
}

#[test]
fn each_provider_takes_its_own_variables_and_hosts() {
    use Tool::*;
    for (tool, settings, variables, hosts) in [
        (
            Claude,
            "ANTHROPIC_API_KEY=k OPENAI_API_KEY=k GH_TOKEN=k",
            "ANTHROPIC_API_KEY",
            "api.anthropic.com",
        ),
        (
            Claude,
            "ANTHROPIC_AUTH_TOKEN=k ANTHROPIC_BASE_URL=https://gate.test/x",
            "ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL",
            "gate.test",
        ),
        (
            Claude,
            "AI_REVIEW_PROVIDER=Bedrock AWS_DEFAULT_REGION=r1 AWS_BEARER_TOKEN_BEDROCK=k \
             AWS_SECRET_ACCESS_KEY=k ANTHROPIC_API_KEY=k",
            "AWS_BEARER_TOKEN_BEDROCK AWS_REGION CLAUDE_CODE_USE_BEDROCK",
            "bedrock-runtime.r1.amazonaws.com bedrock.r1.amazonaws.com",
        ),
        (
            Claude,
            "CLAUDE_CODE_USE_VERTEX=1 ANTHROPIC_VERTEX_PROJECT_ID=p CLOUD_ML_REGION=r1",
            "ANTHROPIC_VERTEX_PROJECT_ID CLAUDE_CODE_USE_VERTEX CLOUD_ML_REGION",
            "oauth2.googleapis.com www.googleapis.com r1-aiplatform.googleapis.com",
        ),
        (
            Claude,
            "CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=r ANTHROPIC_FOUNDRY_API_KEY=k",
            "ANTHROPIC_FOUNDRY_API_KEY ANTHROPIC_FOUNDRY_RESOURCE CLAUDE_CODE_USE_FOUNDRY",
            "r.services.ai.azure.com",
        ),
        (Codex, "CODEX_API_KEY=k ANTHROPIC_API_KEY=k", "OPENAI_API_KEY", "api.openai.com"),
        (
            Codex,
            "AI_REVIEW_PROVIDER=azure AI_REVIEW_MODEL=m AZURE_OPENAI_ENDPOINT=https://az.test/ \
             AZURE_OPENAI_API_KEY=k OPENAI_API_KEY=k",
            "AZURE_OPENAI_API_KEY AZURE_OPENAI_ENDPOINT",
            "az.test",
        ),
        (Copilot, "GH_TOKEN=k GITHUB_TOKEN=k", "GH_TOKEN", "api.github.com *.githubcopilot.com"),
        (
            Copilot,
            "GH_TOKEN=k COPILOT_MODEL=m COPILOT_PROVIDER_BASE_URL=http://192.0.2.1:81/v1",
            "COPILOT_MODEL COPILOT_OFFLINE COPILOT_PROVIDER_BASE_URL",
            "192.0.2.1:81",
        ),
    ] {
        let provider = resolve(tool, settings).unwrap();
        assert_eq!(provider.env.keys().cloned().collect::<Vec<_>>().join(" "), variables);
        let found: Vec<String> = provider.hosts.iter().map(HostRule::to_string).collect();
        assert_eq!(found.join(" "), hosts);
    }
}

#[test]
fn a_provider_that_cannot_work_is_a_usage_error() {
    use Tool::*;
    for (tool, settings, expected) in [
        (Claude, "AI_REVIEW_PROVIDER=other", "AI_REVIEW_PROVIDER is `other`"),
        (Copilot, "AI_REVIEW_PROVIDER=bedrock", "does not work with copilot"),
        (Claude, "AI_REVIEW_PROVIDER=bedrock", "needs AWS_REGION"),
        (Claude, "AI_REVIEW_PROVIDER=vertex ANTHROPIC_VERTEX_PROJECT_ID=p", "CLOUD_ML_REGION"),
        (Codex, "AI_REVIEW_PROVIDER=bedrock AWS_REGION=r1", "needs a model"),
        (Codex, "AI_REVIEW_PROVIDER=azure AI_REVIEW_MODEL=m", "AZURE_OPENAI_ENDPOINT"),
        (Claude, "ANTHROPIC_BASE_URL=gate.test", "ANTHROPIC_BASE_URL does not lead"),
        (Codex, "OPENAI_BASE_URL=https://me:pw@gate.test", "holds a credential"),
        (Codex, "OPENAI_BASE_URL=https://gate.test?api-key=k", "holds a credential"),
    ] {
        let error = resolve(tool, settings).err().unwrap();
        assert!(error.to_string().contains(expected), "{settings}: {error}");
        assert_eq!(crate::exit::status_of(&error), crate::exit::USAGE);
    }
}

#[test]
fn secrets_in_the_users_codex_config_move_to_variables() {
    let home = tempfile::tempdir().unwrap();
    let config = "model = 'm'\nmodel_provider = 'corp'\n[mcp_servers.x]\ncommand = 'x'\n\
                  [model_providers.corp]\nbase_url = 'https://corp.test/v1'\n\
                  experimental_bearer_token = 'made-up-bearer'\n\
                  http_headers = { X-Team = 'made-up-header' }";
    std::fs::write(home.path().join("config.toml"), config).unwrap();
    let vars = Vars::of(&[("CODEX_HOME", home.path().to_str().unwrap())]);
    let provider = super::resolve(Tool::Codex, &vars).unwrap();
    let passed = provider.codex_config.to_string();
    assert!(passed.contains("corp.test") && !passed.contains("made-up") && !passed.contains("mcp"));
    assert_eq!(*provider.env["CODEX_PROVIDER_TOKEN"], "made-up-bearer");
    assert_eq!(*provider.env["CODEX_PROVIDER_HEADER_0"], "made-up-header");
}
