# Narrows a run of RSpec, and reports each example as it ends.
module Observe
  class RSpecListener
    NOTIFICATIONS = %i[example_started example_passed example_pending example_failed].freeze

    def initialize(world)
      @sources = Hash.new { |all, path| all[path] = File.file?(path) ? File.readlines(path) : [] }
      @cases = {}.compare_by_identity
      @waiting = 0
      world.example_groups.flat_map(&:descendants).each do |group|
        group.examples.each { |example| @cases[example] = case_for(group, example) }
        @waiting += world.filtered_examples[group].keep_if { |it| Observe.wanted?(@cases[it]) }.size
      end
    end

    def whole?
      @waiting <= 0
    end

    def example_started(notification)
      test = @cases[notification.example]
      Observe.start(test) if test
    end

    def example_passed(notification)
      record(notification.example, "passed")
    end

    def example_pending(notification)
      record(notification.example, "skipped")
    end

    def example_failed(notification)
      message, = Observe.describe(notification.exception)
      lines = notification.message_lines + notification.formatted_backtrace.reject { |it| it.include?(__dir__) }
      output = lines.map { |line| Observe.text(line) }.join("\n")
      record(notification.example, "failed", message.sub(/\ARSpec::\S+: \s*/, ""), output)
    end

    private

    def record(example, *outcome)
      return unless @cases.key?(example)

      @waiting -= 1
      Observe.result(@cases[example], *outcome)
    end

    # RSpec makes up a title from the matcher once it has run, with values that may vary.
    def case_for(group, example)
      data = example.metadata
      path, line = data[:absolute_file_path] || data[:file_path], data[:line_number]
      title = data[:description].to_s.empty? ? @sources[path][line.to_i - 1] || "example" : data[:description]
      titles = group.parent_groups.reverse.map(&:description) << title
      Observe.case_for(data[:rerun_file_path] || path, titles, path, line)
    end
  end

  module RSpecRunner
    def setup(*)
      @configuration.singleton_class.prepend(RSpecLoader) if Observe.first_rspec?
      super
    end

    def run_specs(*)
      return super unless Observe.claim

      @configuration.force(fail_fast: false)
      listener = RSpecListener.new(@world)
      @configuration.reporter.register_listener(listener, *RSpecListener::NOTIFICATIONS)
      @configuration.reporter.singleton_class.prepend(RSpecReporter)
      status = super
      Observe.release(listener.whole?)
      status == 0 && Observe.has_failure ? 1 : status
    end
  end

  # RSpec itself runs nothing once a file has failed to load.
  module RSpecLoader
    private

    def load(path, *)
      Observe.loading(path) { super }
    end
  end

  module RSpecReporter
    def notify_non_example_exception(exception, context)
      message, output = Observe.describe(exception)
      Observe.error("#{context}\n#{message}", output)
      super
    end
  end

  @has_rspec = false

  def self.first_rspec?
    !@has_rspec && (@has_rspec = true)
  end

  ::RSpec::Core::Runner.prepend(RSpecRunner)
end
