# Loaded into each Ruby process of a test run: Minitest and test-unit name their tests.
# Tests can see TESTOPTS and its like, and some behave differently with them.
unless %w[rake rspec bundle].include?(File.basename($PROGRAM_NAME))
  ARGV << "-v"
  ENV.delete("RUBYOPT")
end
