# Writes results for the host, one JSON object a line, and knows which tests to run.
# It requires nothing: a library that we load would be missed by no test that forgets it.
module Observe
  HOME = Dir.pwd
  REPORTS = ENV.fetch("OBSERVE_REPORTS")
  # Held from the start, as tests may replace them.
  FILE = File
  CLOCK = Process.method(:clock_gettime)
  LIMIT = 8000
  LONGER = 128_000
  ESCAPES = { "b" => "\b", "f" => "\f", "n" => "\n", "r" => "\r", "t" => "\t" }.freeze

  # `file` and `titles` select it again. It is written at `path` and `line`.
  Case = Struct.new(:file, :titles, :path, :line) do
    def name
      [file, *titles].reject(&:empty?).join(" > ")
    end
  end

  class << self
    attr_reader :has_failure, :is_claimed

    # Whether a run is ours to report: one that a test starts in this process is not.
    def claim
      return false if @is_claimed

      @is_claimed = true
      WATCH.disable
      # Nor are the Rubies that tests start any of our business.
      originals = defined?(::Bundler::ORIGINAL_ENV) && !::Bundler::ORIGINAL_ENV.frozen? ? [::Bundler::ORIGINAL_ENV] : []
      [ENV, *originals].product(%w[RUBYOPT BUNDLER_ORIG_RUBYOPT]) do |env, name|
        env[name] &&= env[name].gsub(/ ?-robserve_hook/, "")
      end
      open_report
      true
    end

    # Minitest and test-unit may each run in one process.
    def release(is_whole)
      @is_claimed = false
      close_report(is_whole)
      waive_coverage
    end

    # Takes the tests in the order in which they are written, which numbers those of one name.
    def case_for(file, titles, path, line)
      titles = titles.map { |title| text(title).gsub(/0x\h{8,}/, "0x").gsub(/\s*\n\s*/, " ").strip }
      test = Case.new(relative(file), titles.reject(&:empty?), path && File.expand_path(path, HOME), line)
      count = (@uses ||= Hash.new(0))[test.name] += 1
      test.titles[-1] += " ##{count}" if count > 1 && !test.titles.empty?
      test
    end

    def wanted?(test)
      return @chosen.key?([test.file, ""]) || @chosen.key?([test.file, test.titles.join("\n")]) if @chosen

      index, count = @shard
      hash_of(test.name) % count + 1 == index
    end

    def start(test)
      @started[test] = now
      write(event: "start", name: test.name)
    end

    def result(test, status, message = "", output = "")
      @has_failure ||= status == "failed"
      started = @started.delete(test)
      write(event: "case", name: test.name, file: test.file, test: test.titles.join("\n"), status: status,
            path: test.path.to_s, line: test.line || 1, load: test.titles.empty?,
            message: clip(message), output: clip(output), longer: longer(output), ms: started ? now - started : :null)
    end

    # A failure that belongs to no test.
    def error(message, output)
      write(event: "error", message: clip(message), output: clip(output))
    end

    # The message, and the whole story, of an exception.
    def describe(exception, backtrace = exception.backtrace)
      message = "#{exception.class}: #{text(exception.message)}"
      frames = Array(backtrace).reject { |frame| frame.start_with?(__dir__) }
      # Those below the project's own are the framework's.
      frames = frames.first((frames.rindex { |frame| frame.start_with?(HOME) } || 50) + 1).first(50)
      [message, [message, *frames.map { |frame| text(frame) }].join("\n")]
    end

    # A test file that does not load is a failed test.
    def loading(path)
      file = Case.new(relative(path), [], File.expand_path(path, HOME), 1)
      loaded = yield
      file_result(file, "passed") if @chosen&.key?([file.file, ""])
      loaded
    rescue ScriptError, StandardError => exception
      message, output = describe(exception)
      warn output
      is_wanted = @chosen ? @chosen.keys.any? { |name, _| name == file.file } : wanted?(file)
      file_result(file, "failed", message, output) if is_wanted
    end

    # Each run has its own, so that the end of one never vouches for another.
    def open_report
      @pid = Process.pid
      @open_reports << FILE.open("#{REPORTS}/#{format("%010d-%05d", @pid, @opened += 1)}.events", "ab")
      @open_reports.last.sync = true
    end

    def close_report(is_whole = true)
      write(event: "end") if is_whole
      @open_reports.pop.close
    end

    def text(value)
      value.to_s.dup.force_encoding("UTF-8").scrub("?")
    end

    private

    def now
      CLOCK.call(Process::CLOCK_MONOTONIC, :millisecond)
    end

    def file_result(*outcome)
      return if @is_claimed

      open_report
      result(*outcome)
      close_report
    end

    def relative(path)
      path ? text(File.expand_path(path, HOME)).sub("#{text(HOME)}/", "") : ""
    end

    def hash_of(text)
      text.each_byte.inject(0) { |sum, byte| (sum * 31 + byte) % 1_000_003 }
    end

    def clip(value, limit = LIMIT)
      whole = text(value)
      return whole if whole.size <= 2 * limit

      "#{whole[0, limit]}\n[... digest #{hash_of(whole[limit...-limit])} ...]\n#{whole[-limit, limit]}"
    end

    def longer(value)
      return "" if text(value).size <= 2 * LIMIT || (@longer_sent = (@longer_sent || 0) + 1) > 8

      clip(value, LONGER)
    end

    def write(fields)
      # A test may fork, and its child go on through the framework.
      return unless Process.pid == @pid

      pairs = fields.map { |key, value| "\"#{key}\":#{value.is_a?(String) ? quote(value) : value}" }
      @open_reports.last.write("{#{pairs.join(",")}}\n")
    end

    def quote(value)
      "\"#{text(value).gsub(/["\\\x00-\x1f]/) { |char| format("\\u%04x", char.ord) }}\""
    end

    # The host writes `[{"file": ..., "test": ...}]`.
    def read_chosen(path)
      strings = File.read(path, encoding: "UTF-8").scan(/"((?:[^"\\]|\\.)*)"/).map do |(string)|
        string.gsub(/\\(?:u(\h{4})|(.))/) { $1 ? [$1.hex].pack("U") : ESCAPES.fetch($2, $2) }
      end
      strings.each_slice(4).to_h { |_, file, _, test| [[file, test], true] }
    end

    def waive_coverage
      return unless defined?(::SimpleCov)

      %i[minimum_coverage minimum_coverage_by_file].each do |limit|
        ::SimpleCov.public_send(limit, 0) if ::SimpleCov.respond_to?(limit)
      end
    end
  end

  @opened = 0
  @started = {}.compare_by_identity
  @open_reports = []
  @is_claimed = @has_failure = false
  @chosen = ENV["OBSERVE_CHOSEN"] && read_chosen(ENV["OBSERVE_CHOSEN"])
  @shard = ENV.fetch("OBSERVE_SHARD", "1/1").split("/").map(&:to_i)
end
