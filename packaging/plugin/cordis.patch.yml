- insert:
    - id: mcp-forgejo
      name: '@deepseek-ai/dsh-mcp-client'
      config:
        serverName: forgejo
        transport: stdio
        command: !!js process.execPath
        args:
          - !!js process.getBuiltinModule('module').createRequire(ctx.baseUrl).resolve('@vbcdx/forgejo-plugin/bin/vbcdx-forgejo.js')
          - mcp
        # DSH withholds variables whose names look secret, and some of our settings name a secret's file.
        env: !!js Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith('VBCDX_FORGEJO_')))
        # Above the longest deadline that can be set, so that the host always hears how a write ended.
        toolCallTimeoutMs: 130000
