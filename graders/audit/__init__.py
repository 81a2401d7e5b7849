"""Did an agent pick its events, or only trade more? After the Agent Policy-Value Audit of Chen, Xu and colleagues."""
