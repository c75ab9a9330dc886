# Keeps Rake going after a task whose tests failed, and past the gems that set-up left out.
module Observe
  module RakeApplication
    def run(*)
      Observe.open_report
      ::Rake::Task.prepend(RakeTask)
      super
      Observe.close_report
      exit 1 if Observe.reports.any? { |path| Observe.names_failure?(path) }
    end

    def raw_load_rakefile
      super
    rescue LoadError => error
      raise unless File.exist?(File.join(ENV["OBSERVE_STATE"], "unbundled.sh"))

      warn "observe: the Rakefile stops at a gem that was left out: #{error.message}"
      top_level_tasks.each { |name| define_usual_task(name) unless lookup(name) }
    end

    private

    def define_usual_task(name)
      if name == "spec" && Dir["{test,spec}/*helper.rb"].none? { |file| File.read(file).include?("minitest") }
        require "rspec/core/rake_task"
        return ::RSpec::Core::RakeTask.new(name)
      end
      require "rake/testtask"
      ::Rake::TestTask.new(name) do |task|
        task.libs.concat(%w[test spec])
        task.warning = false
        files = ::Rake::FileList["{test,tests,spec}/**/{test,test[_-]*,tc_*,spec_*,*[_-]test,*_spec}.rb"]
        task.test_files = files.exclude(%r{/fixtures/|_helper\.rb})
      end
    end
  end

  module RakeTask
    def execute(*)
      before = Observe.reports
      super
    rescue RuntimeError, SystemExit
      raise unless (Observe.reports - before).any? { |path| Observe.names_failure?(path) }
    end
  end

  def self.reports
    Dir.children(REPORTS).grep(/\.events\z/).map { |name| File.join(REPORTS, name) }
  end

  def self.names_failure?(report)
    File.binread(report).include?('"status":"failed"')
  end

  # Not where tests, or Rails, use Rake as a library.
  ::Rake::Application.prepend(RakeApplication) if File.basename($0).match?(/\Arake[\d.]*\z/)
end
