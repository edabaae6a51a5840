"""Text in, answers out: look-up, batching, search and the engines that run a network."""
