"""The service without a transport: messages in, answers out, for all the lines of one partition."""
