# Writes results for the host, one JSON object a line, and knows which tests to run.
# It requires nothing: a library that we load would be missed by no test that forgets it.
module Observe
  HOME = Dir.pwd
  REPORTS = ENV.fetch("OBSERVE_REPORTS")
  LIMIT = 8000
  ESCAPES = { "b" => "\b", "f" => "\f", "n" => "\n", "r" => "\r", "t" => "\t" }.freeze

  # `file` and `titles` select it again. It is written at `path` and `line`.
  Case = Struct.new(:file, :titles, :path, :line) do
    def name
      [file, *titles].reject(&:empty?).join(" > ")
    end
  end

  class << self
    attr_reader :has_failure, :is_claimed
    # A report is left without its end if the process exits while this holds.
    attr_writer :is_running

    # Runs a framework's tests, unless this is a run that a test started. Returns whether it is ours.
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
      @is_cut_short ||= !is_whole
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
      write(event: "start", name: test.name)
    end

    def result(test, status, message = "", output = "")
      @has_failure ||= status == "failed"
      write(event: "case", name: test.name, file: test.file, test: test.titles.join("\n"), status: status,
            path: test.path.to_s, line: test.line || 1, load: test.titles.empty?,
            message: clip(message), output: clip(output))
    end

    # A failure that belongs to no test.
    def error(message, output)
      write(event: "error", message: clip(message), output: clip(output))
    end

    # The message, and the whole story, of an exception.
    def describe(exception, backtrace = exception.backtrace)
      message = "#{exception.class}: #{text(exception.message)}"
      frames = Array(backtrace).reject { |frame| frame.start_with?(__dir__) }.first(50)
      [message, [message, *frames.map { |frame| text(frame) }].join("\n")]
    end

    # A test file that does not load is a failed test.
    def loading(path)
      file = Case.new(relative(path), [], File.expand_path(path, HOME), 1)
      loaded = yield
      result(file, "passed") if @chosen&.key?([file.file, ""])
      loaded
    rescue ScriptError, StandardError => exception
      message, output = describe(exception)
      warn output
      result(file, "failed", message, output) if @chosen ? @chosen.any? { |(name, _), _| name == file.file } : wanted?(file)
    end

    def open_report
      return if @report

      @pid = Process.pid
      # Held from here on, as tests may replace the file system.
      @report = File.open(File.join(REPORTS, "#{@pid}.events"), "ab")
      @report.sync = true
    end

    def close
      write(event: "end") if @report && Process.pid == @pid && !@is_running && !@is_claimed && !@is_cut_short
    end

    def text(value)
      value.to_s.dup.force_encoding("UTF-8").scrub("?")
    end

    private

    def relative(path)
      path ? text(File.expand_path(path, HOME)).sub("#{text(HOME)}/", "") : ""
    end

    def hash_of(text)
      text.each_byte.inject(0) { |sum, byte| (sum * 31 + byte) % 1_000_003 }
    end

    def clip(value)
      whole = text(value)
      return whole if whole.size <= 2 * LIMIT

      "#{whole[0, LIMIT]}\n[... digest #{hash_of(whole[LIMIT...-LIMIT])} ...]\n#{whole[-LIMIT, LIMIT]}"
    end

    def write(fields)
      open_report
      pairs = fields.map { |key, value| "\"#{key}\":#{value.is_a?(String) ? quote(value) : value}" }
      @report.write("{#{pairs.join(",")}}\n")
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

  @report = @is_running = @is_claimed = @is_cut_short = @has_failure = nil
  @chosen = ENV["OBSERVE_CHOSEN"] && read_chosen(ENV["OBSERVE_CHOSEN"])
  @shard = ENV.fetch("OBSERVE_SHARD", "1/1").split("/").map(&:to_i)
end
