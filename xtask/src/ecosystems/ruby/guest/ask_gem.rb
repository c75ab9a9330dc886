# Prints where RubyGems and Bundler get gems, and asks no server.
require "json"
require "bundler"

Gem.configuration
sources = Gem.sources.to_a.map(&:to_s)
keys = Bundler.settings.all.grep(/\Amirror\./).grep_v(/fallback_timeout\z/)
mirrors = keys.to_h { |key| [key.sub("mirror.", ""), Bundler.settings[key].to_s] }

# A source may keep its index on another host.
indexes = sources.map do |source|
  fetcher = Bundler::Fetcher::CompactIndex.allocate
  fetcher.instance_variable_set(:@remote, Bundler::Source::Rubygems::Remote.new(source))
  fetcher.fetch_uri.to_s
rescue StandardError
  source
end

authorities = [Gem.configuration.ssl_ca_cert, Bundler.settings[:ssl_ca_cert]].compact
puts JSON.generate(sources: sources, mirrors: mirrors, indexes: indexes, authorities: authorities)
