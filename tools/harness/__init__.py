"""What tests and the benchmark add to the sandbox: a Helm release, its pods, a second webhook and traffic."""
