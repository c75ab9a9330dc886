# Installs the project's bundle, or else as many of its gems as can be had.
# The arguments are the gems that run the tests.
require "bundler"
require "open3"
require "shellwords"

STATE = ENV.fetch("OBSERVE_STATE")
GEMFILE = ENV.fetch("OBSERVE_GEMFILE")
# No test needs these, and each takes long to install.
CHECKERS = /\A(rubocop|standard\z|standardrb|reek|yard|sorbet\z|steep|solargraph|guard|overcommit)/.freeze

$stdout.sync = true

def install_bundle
  _, local = Open3.capture2e("bundle", "install", "--local")
  return false unless local.success? || system("bundle", "install", "--retry", "1")

  listing, = Open3.capture2("bundle", "list", "--name-only")
  names = listing.split.map { |name| name.sub("rspec-core", "rspec") }
  # A Gemfile may count on the gems that come with Ruby, which `bundle exec` hides.
  (ARGV - names).empty?
end

def declared_dependencies
  builder = Bundler::Dsl.new
  if GEMFILE.empty?
    Dir["*.gemspec"].each { |file| builder.gemspec(name: Bundler.load_gemspec(file).name) }
  else
    builder.eval_gemfile(GEMFILE)
  end
  builder.dependencies.select(&:should_include?)
end

def installed?(name, requirement = Gem::Requirement.default)
  Gem::Specification.find_all_by_name(name, requirement).any? do |spec|
    spec.runtime_dependencies.all? { |needed| installed?(needed.name, needed.requirement) }
  end
end

def download(name, requirement)
  return if @is_offline || name.match?(CHECKERS)

  output, = Open3.capture2e("gem", "install", "--no-document", "--conservative", name, "-v", requirement.to_s)
  puts output
  @is_offline = output.include?("Unable to download data from")
  Gem::Specification.reset
end

# Returns the requirement that the machine now meets, or nil.
def provide(name, requirement)
  download(name, requirement) unless installed?(name, requirement)
  return requirement if installed?(name, requirement)

  other = Gem::Requirement.default if installed?(name)
  puts "observe: cannot install #{name} (#{requirement}); #{other ? "using this machine's version" : "left out"}"
  other
end

def gemfile_line(name, requirement, dependency = nil)
  options = dependency ? { groups: dependency.groups } : { require: false }
  options[:require] = dependency.autorequire if dependency&.autorequire
  "gem #{name.inspect}, #{requirement.as_list.inspect}, #{options.inspect}"
end

# To Bundler, a git repository is a kind of path.
def in_tree?(dependency)
  dependency.source.is_a?(Bundler::Source::Path) && !dependency.source.is_a?(Bundler::Source::Git)
end

# A gem in the tree goes on the load path, and cannot do without its own dependencies.
def provide_own(dependency, own_names)
  root = File.expand_path(dependency.source.path, Bundler.root)
  file = Dir[File.join(root, "{,*/}#{dependency.name}.gemspec")].first || Dir[File.join(root, "*.gemspec")].first
  spec = file && Bundler.load_gemspec(file)
  return [[File.join(root, "lib")], {}] unless spec

  needs = spec.runtime_dependencies.reject { |needed| own_names.include?(needed.name) }
  lines = needs.to_h do |needed|
    met = provide(needed.name, needed.requirement)
    abort "error: #{spec.name} needs the gem #{needed.name}, which cannot be installed" unless met
    [needed.name, gemfile_line(needed.name, met)]
  end
  resolves = needs.all? { |needed| installed?(needed.name, needed.requirement) }
  lines[spec.name] = "gem #{spec.name.inspect}, path: #{File.dirname(file).inspect}" if resolves
  [spec.raw_require_paths.map { |dir| File.join(File.dirname(file), dir) }, lines]
end

# Tests that load Bundler themselves get a Gemfile of what there is.
def install_one_by_one
  own, others = declared_dependencies.partition { |dependency| in_tree?(dependency) }
  paths, lines = [], {}
  own.each do |dependency|
    own_paths, own_lines = provide_own(dependency, own.map(&:name))
    paths.concat(own_paths)
    lines.merge!(own_lines)
  end
  others.each do |dependency|
    met = provide(dependency.name, dependency.requirement)
    lines[dependency.name] = gemfile_line(dependency.name, met, dependency) if met
  end
  (ARGV - lines.keys).each do |name|
    met = provide(name, Gem::Requirement.default)
    lines[name] = gemfile_line(name, met) if met
  end
  File.write("#{STATE}/Gemfile", lines.values.join("\n"))
  library = (paths.empty? ? [File.expand_path("lib")] : paths).join(":")
  File.write("#{STATE}/unbundled.sh", <<~SH)
    export OBSERVE_GEMFILE= BUNDLE_GEMFILE=#{"#{STATE}/Gemfile".shellescape} RUBYLIB=#{library.shellescape}
  SH
  # Once locked, it needs no source.
  Open3.capture2e({ "BUNDLE_GEMFILE" => "#{STATE}/Gemfile" }, "bundle", "install", "--local")
end

# Bundler takes paths from the Gemfile's directory, even if there is no such file.
ENV["BUNDLE_GEMFILE"] = GEMFILE.empty? ? File.expand_path("Gemfile") : GEMFILE
begin
  install_one_by_one if GEMFILE.empty? || !install_bundle
rescue Bundler::BundlerError => error
  abort "error: #{error.message}"
end
