"""The bus on NATS JetStream, shared by several machines."""
