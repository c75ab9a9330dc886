# Narrows a run of test-unit, and reports each test as it ends.
module Observe
  class TestUnitListener
    def initialize(mediator, suite)
      @cases = {}.compare_by_identity
      @running = nil
      @faults = []
      all_in(suite).sort_by { |test| [test.class.name.to_s, test.name] }.each { |test| @cases[test] = case_for(test) }
      narrow(suite)
      @waiting = all_in(suite).size
      mediator.add_listener(::Test::Unit::TestCase::STARTED_OBJECT) { |test| started(test) }
      mediator.add_listener(::Test::Unit::TestCase::FINISHED_OBJECT) { |test| finished(test) }
      mediator.add_listener(::Test::Unit::TestResult::FAULT) { |fault| note(fault) }
    end

    def whole?
      @waiting <= 0
    end

    private

    def all_in(suite)
      suite.respond_to?(:tests) ? suite.tests.flat_map { |test| all_in(test) } : [suite]
    end

    def narrow(suite)
      suite.tests.keep_if { |test| test.respond_to?(:tests) ? narrow(test).any? : Observe.wanted?(@cases[test]) }
    end

    def case_for(test)
      path, line = test[:source_location]
      path, line = test.class.instance_method(test.method_name).source_location unless path
      title = test.method_name.to_s.sub(/\Atest: /, "") + (test.data_label ? "[#{test.data_label}]" : "")
      Observe.case_for(path, [test.class.name, title], path, line)
    end

    def started(test)
      @running = test
      @faults = []
      Observe.start(@cases[test]) if @cases.key?(test)
    end

    def note(fault)
      return @faults << fault if @running

      Observe.error(fault.message, fault.long_display) if failure?(fault)
    end

    def finished(test)
      @running = nil
      return unless @cases.key?(test)

      @waiting -= 1
      failures = @faults.select { |fault| failure?(fault) }
      is_skipped = @faults.any? { |fault| %w[Omission Pending].include?(fault.label) }
      status = failures.any? ? "failed" : is_skipped ? "skipped" : "passed"
      texts = %i[message long_display].map { |part| failures.map { |it| Observe.text(it.send(part)) }.join("\n") }
      Observe.result(@cases[test], status, *texts)
    end

    def failure?(fault)
      !%w[Omission Pending Notification].include?(fault.label)
    end
  end

  module TestUnitRunner
    def run(*)
      return super unless Observe.claim

      listener = TestUnitListener.new(self, @suite)
      result = super
      Observe.release(listener.whole?)
      result
    end
  end

  ::Test::Unit::UI::TestRunnerMediator.prepend(TestUnitRunner)
end
