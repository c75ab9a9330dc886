# Narrows a run of Minitest, and reports each test as it ends.
module Observe
  class MinitestReporter
    # Other plugins set these on every reporter.
    attr_accessor :io, :options

    def initialize
      @cases = {}
      @running = {}
      @lock = Mutex.new
      ::Minitest::Runnable.runnables.each { |suite| narrow(suite) }
    end

    def whole?
      @running.empty?
    end

    def start; end

    def report; end

    def passed?
      !Observe.has_failure
    end

    def prerecord(suite, name)
      @lock.synchronize do
        test = case_of(suite.name, name)
        @running[test] = true
        Observe.start(test)
      end
    end

    def record(result)
      failures = result.failures.reject { |failure| failure.is_a?(::Minitest::Skip) }
      status = failures.any? ? "failed" : result.skipped? ? "skipped" : "passed"
      stories = failures.map { |failure| describe(failure) }
      @lock.synchronize do
        test = case_of(result.respond_to?(:klass) ? result.klass : result.class.name, result.name)
        @running.delete(test)
        Observe.result(test, status, stories.map(&:first).join("\n"), stories.map(&:last).join("\n"))
      end
    end

    private

    def describe(failure)
      error = failure.is_a?(::Minitest::UnexpectedError) ? failure.error : failure
      message, output = Observe.describe(error, ::Minitest.filter_backtrace(error.backtrace))
      [message.sub("Minitest::Assertion: ", ""), output]
    end

    def narrow(suite)
      names = suite.runnable_methods.map(&:to_s).sort
      unwanted = names.reject { |name| Observe.wanted?(case_of(suite.name, name, suite)) }
      return if unwanted.empty?

      suite.singleton_class.prepend(Module.new do
        define_method(:runnable_methods) do
          equal?(suite) ? super().reject { |name| unwanted.include?(name.to_s) } : super()
        end
      end)
    rescue NotImplementedError
      nil
    end

    # A spec's number, as in `test_0002_adds`, changes with every test that is put before it.
    def case_of(suite_name, name, suite = nil)
      @cases[[suite_name.to_s, name.to_s]] ||= begin
        path, line = suite.instance_method(name).source_location if suite&.method_defined?(name)
        is_own = path && File.expand_path(path, HOME).start_with?("#{ENV["OBSERVE_ROOT"]}/")
        Observe.case_for(is_own ? path : nil, [suite_name, name.to_s.sub(/\Atest_\d{4}_/, "")], path, line)
      end
    end
  end

  module MinitestRunner
    def run(*)
      return super unless Observe.claim

      @observer = :wanted
      @is_interrupted = false
      has_passed = super
      Observe.release(@observer != :wanted && @observer.whole? && !@is_interrupted)
      has_passed
    end

    # That is how plugins stop at a failure, and Minitest then reports as usual.
    %i[__run run_all_suites].each do |name|
      define_method(name) do |*arguments|
        super(*arguments)
      rescue Interrupt
        @is_interrupted = true
        raise
      end
    end

    # Last, since a plugin may replace all reporters.
    def init_plugins(*)
      super
      return unless @observer == :wanted

      srand(seed) if respond_to?(:seed) && seed
      reporter << (@observer = MinitestReporter.new)
    end
  end

  ::Minitest.singleton_class.prepend(MinitestRunner)
end
