- insert:
    - id: mcp-forgejo
      name: "@deepseek-ai/dsh-mcp-client"
      config:
        serverName: forgejo
        transport: stdio
        command: "/home/alice/.cargo/bin/vbcdx-forgejo"
        args: [mcp]
        toolCallTimeoutMs: 130000
        env:
          VBCDX_FORGEJO_URL: "https://forgejo.example"
          VBCDX_FORGEJO_WRITES: "off"
          VBCDX_FORGEJO_CREDENTIAL_FILE: "/home/alice/.config/vbcdx/forgejo.env"
