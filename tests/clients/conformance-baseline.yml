# The conformance checks that cannot pass here. One that starts to pass fails the run, so the list stays true.
server:
  # These call fixture tools that only the suite's own test server has.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream
  - server-stateless:sep-2575-server-no-log-without-loglevel
