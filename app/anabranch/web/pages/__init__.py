"""The explorer: server-rendered pages whose state is in their URLs."""
