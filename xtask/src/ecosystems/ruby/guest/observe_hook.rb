# Loaded through RUBYOPT. It waits for a test framework, since loading one would choose its version
# before Bundler can.
require_relative "observe_events"

module Observe
  ADAPTERS = {
    "Minitest" => "observe_minitest",
    "RSpec::Core::Runner" => "observe_rspec",
    "Rake::Application" => "observe_rake",
    "Test::Unit::UI::TestRunnerMediator" => "observe_test_unit"
  }
  NAME_OF = Module.instance_method(:name)

  WATCH = TracePoint.new(:end) do |point|
    adapter = ADAPTERS.delete(NAME_OF.bind(point.self).call)
    require_relative adapter if adapter
  end
  WATCH.enable
  # The libraries that `ruby -r` names are loaded before this one.
  ADAPTERS.keys.each { |name| require_relative ADAPTERS.delete(name) if Object.const_defined?(name) }

  # Where test files are required one by one, one that does not load leaves the others to run.
  if $0 == "-e" || File.basename($0) == "rake_test_loader.rb"
    TOPLEVEL_BINDING.receiver.define_singleton_method(:require) do |name|
      # Once tests run, what they load is their own business.
      is_listed = !Observe.is_claimed && caller_locations(1, 1).first.path == $0 && name.to_s.end_with?(".rb")
      is_listed ? Observe.loading(name.to_s) { super(name) } : super(name)
    end
  end
end
