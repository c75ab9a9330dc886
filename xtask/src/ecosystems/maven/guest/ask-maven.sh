# shellcheck shell=sh
# Offline, and with no plugin to run, Maven still logs the repositories that it would use.
# The made-up one shows whether a mirror stands for all.
cat >pom.xml <<'END'
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>probe</groupId><artifactId>probe</artifactId><version>1</version>
  <repositories><repository><id>observe-probe</id><url>https://probe.invalid</url></repository></repositories>
</project>
END
MAVEN_OPTS="-Duser.home=$HOME ${MAVEN_OPTS-}" mvn --batch-mode --offline --debug validate |
    grep -E '^\[DEBUG\] (Using mirror|Repositories) '
