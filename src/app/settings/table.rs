//! Every setting, declared once. Reading, `--help` and `docs/settings.md` all come from this table.

use std::num::NonZeroUsize;

use tracing::level_filters::LevelFilter;

use super::{Mode, PREFIX, Settings, values};
use crate::adapters::tls;
use crate::domain::catalog::Toolsets;
use crate::domain::policy::Writes;

/// Stores a value. An error completes a sentence that starts with the variable's name, and never holds the value.
type Apply = fn(&mut Settings, &str) -> Result<(), String>;

pub struct Setting {
    /// Without the prefix.
    pub name: &'static str,
    pub default: Option<&'static str>,
    pub meaning: &'static str,
    /// The commands that read it. A bad setting that only `serve` reads stops it from starting.
    pub modes: &'static [Mode],
    pub required: bool,
    /// Whether it is less safe unset, so that an unexpanded `${NAME}` is an error.
    pub guards: bool,
    pub(super) apply: Apply,
}

impl Setting {
    pub fn variable(&self) -> String {
        format!("{PREFIX}{}", self.name)
    }

    const fn new(name: &'static str, modes: &'static [Mode], meaning: &'static str, apply: Apply) -> Self {
        Self { name, default: None, meaning, modes, required: false, guards: false, apply }
    }

    const fn or(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    const fn guard(self) -> Self {
        Self { guards: true, ..self }
    }
}

const ALL: &[Mode] = &[Mode::Mcp, Mode::Serve, Mode::Call];
const LOCAL: &[Mode] = &[Mode::Mcp, Mode::Call];
const HOSTED: &[Mode] = &[Mode::Mcp, Mode::Serve];
const STDIO: &[Mode] = &[Mode::Mcp];
const SERVE: &[Mode] = &[Mode::Serve];

pub const TABLE: &[Setting] = &[
    Setting::new(
        "URL",
        ALL,
        "The instance's address, such as `https://forgejo.example`, with its subpath if it has one.",
        |settings, value| values::instance(value).map(|url| settings.url = Some(url)),
    )
    .required(),
    Setting::new(
        "WRITES",
        ALL,
        "`off` only reads, `write` also creates and edits, `full` also merges, deletes and cancels.",
        |settings, value| {
            settings.engine.writes = Writes::parse(value);
            Ok(())
        },
    )
    .or("off"),
    Setting::new(
        "WRITE_REPOS",
        ALL,
        "Allows writes only in these repositories, such as `acme/*,alice/notes`, in any letter case.",
        |settings, value| value.parse().map(|patterns| settings.engine.write_repos = Some(patterns)),
    )
    .guard(),
    Setting::new("TOOLSETS", ALL, "A comma list of toolsets, or `all`.", |settings, value| {
        let toolsets: Toolsets = value.parse()?;
        settings.engine.toolsets = if settings.mode == Mode::Serve { toolsets.without_git(value)? } else { toolsets };
        Ok(())
    })
    .or("core"),
    Setting::new("WORKSPACE", LOCAL, "The full path of the one folder that the git tools may work in.", |settings, value| {
        values::full_path(value).map(|path| settings.workspace = Some(path))
    }),
    Setting::new(
        "CREDENTIAL_FILE",
        LOCAL,
        "The full path of the one credential file to use. Tools then take no `credential_file`.",
        |settings, value| values::full_path(value).map(|path| settings.credential_file = Some(path)),
    )
    .guard(),
    Setting::new(
        "TIMEOUT_MS",
        ALL,
        "The deadline of a whole call, read-back included: 1000 to 120000.",
        |settings, value| values::millis(value, 1000..=120_000).map(|time| settings.engine.timeout = time),
    )
    .or("30000"),
    Setting::new(
        "OUTPUT",
        HOSTED,
        "`both` gives each result as text and as JSON. `text` suits hosts that would show the model the longer JSON.",
        |settings, value| {
            values::choice(value, &[("both", true), ("text", false)]).map(|both| settings.engine.structured = both)
        },
    )
    .or("both"),
    Setting::new(
        "MAX_RESULT_BYTES",
        ALL,
        "The most that a result's text, or its JSON, may take: 4096 to 262144.",
        |settings, value| values::number(value, 4096..=262_144).map(|bytes| settings.engine.max_result_bytes = bytes),
    )
    .or("40960"),
    Setting::new("CA_FILE", ALL, "A PEM file of roots to trust beside the system's.", |settings, value| {
        tls::authorities(value)
            .map(|roots| settings.extra_roots = roots)
            .map_err(|fault| format!("must name a PEM file of certificates, but {fault}"))
    }),
    Setting::new("MAX_CONCURRENCY", ALL, "The most requests open to the instance at once.", |settings, value| {
        values::number(value, NonZeroUsize::MIN..=values::MANY).map(|most| settings.max_concurrency = most)
    })
    .or("64"),
    Setting::new("RPS", ALL, "The most requests a second to the instance, such as `10` or `0.5`.", |settings, value| {
        values::gap_of_rate(value).map(|gap| settings.request_gap = Some(gap))
    }),
    Setting::new("LOG_LEVEL", ALL, "`error`, `warn`, `info` or `debug`. Audit lines are always written.", |settings, value| {
        let levels = [LevelFilter::ERROR, LevelFilter::WARN, LevelFilter::INFO, LevelFilter::DEBUG];
        values::choice(value, &levels.map(|level| (level, level))).map(|level| settings.log_level = level)
    })
    .or("info"),
    Setting::new("POLL_MS", ALL, "`ci`: the shortest time between two looks at a commit's checks.", |settings, value| {
        values::millis(value, 10..=600_000).map(|time| settings.engine.pace.poll = time)
    })
    .or("3000"),
    Setting::new("SETTLE_MS", ALL, "`ci`: how long checks must be quiet before they count as a success.", |settings, value| {
        values::millis(value, 0..=600_000).map(|time| settings.engine.pace.settle = time)
    })
    .or("15000"),
    Setting::new(
        "STATE_DIR",
        ALL,
        "`ci`: the folder of the SQLite watch store, in place of `vbcdx-forgejo` in `$XDG_STATE_HOME` or `~/.local/state`.",
        |settings, value| values::full_path(value).map(|path| settings.watches.state_dir = Some(path)),
    ),
    Setting::new(
        "DATABASE_URL_FILE",
        ALL,
        "`ci`: a file that holds a `postgres://` URL. Watches are then kept there, for several replicas.",
        |settings, value| values::full_path(value).map(|path| settings.watches.database_url_file = Some(path)),
    ),
    Setting::new(
        "WEBHOOK_SECRET_FILE",
        HOSTED,
        "`ci`: a file that holds a webhook's secret. Turns `POST /webhook` on.",
        |settings, value| values::full_path(value).map(|path| settings.watches.webhook_secret_file = Some(path)),
    ),
    Setting::new("WEBHOOK_HOST", STDIO, "`ci`: the IP address of the webhook's listener beside `mcp`.", |settings, value| {
        values::ip_address(value).map(|host| settings.watches.webhook_host = Some(host))
    })
    .or("127.0.0.1"),
    Setting::new("WEBHOOK_PORT", STDIO, "`ci`: the port of that listener. `0` takes a free one, which is logged.", |settings, value| {
        values::number(value, 0..=u16::MAX).map(|port| settings.watches.webhook_port = Some(port))
    }),
    Setting::new("HTTP_HOST", SERVE, "The IP address to listen on. The image sets `0.0.0.0`.", |settings, value| {
        values::ip_address(value).map(|host| settings.listener.host = Some(host))
    })
    .or("127.0.0.1")
    .guard(),
    Setting::new("HTTP_PORT", SERVE, "The port to listen on. `0` takes a free one, which is logged.", |settings, value| {
        values::number(value, 0..=u16::MAX).map(|port| settings.listener.port = port)
    })
    .or("8080"),
    Setting::new("TLS_CERT", SERVE, "A PEM certificate chain, to serve HTTPS directly.", |settings, value| {
        settings.tls_cert = Some(value.into());
        Ok(())
    })
    .guard(),
    Setting::new("TLS_KEY", SERVE, "The PEM private key of that certificate.", |settings, value| {
        settings.tls_key = Some(value.into());
        Ok(())
    })
    .guard(),
    Setting::new(
        "HTTP_ALLOWED_ORIGINS",
        SERVE,
        "A comma list of the exact `scheme://host[:port]` origins whose pages may call. Any other `Origin` gets 403.",
        |settings, value| values::list(value, values::origin).map(|origins| settings.listener.origins = origins),
    ),
    Setting::new(
        "HTTP_ALLOWED_HOSTS",
        SERVE,
        "A comma list of `host[:port]` that the `Host` header may name. On loopback they add to the loopback names; \
         on another address any is taken unless this is set.",
        |settings, value| values::list(value, values::authority).map(|hosts| settings.listener.hosts = hosts),
    ),
    Setting::new("HTTP_MAX_CALLS", SERVE, "The most calls in flight. Further ones get 503.", |settings, value| {
        values::number(value, 1..=values::MANY.get()).map(|most| settings.listener.max_calls = most)
    })
    .or("1024"),
    Setting::new(
        "HTTP_READ_TIMEOUT_MS",
        SERVE,
        "The time that a client gets for its TLS handshake, for each request's headers, and for each body.",
        |settings, value| values::millis(value, values::WAITS).map(|time| settings.listener.read_timeout = time),
    )
    .or("10000"),
    Setting::new(
        "HTTP_IDLE_TIMEOUT_MS",
        SERVE,
        "When an idle connection is closed. Keep it above the idle time of a proxy in front.",
        |settings, value| values::millis(value, values::WAITS).map(|time| settings.listener.idle_timeout = time),
    )
    .or("75000"),
    Setting::new(
        "HTTP_SHUTDOWN_MS",
        SERVE,
        "The time that running calls get after SIGTERM, before they are interrupted.",
        |settings, value| values::millis(value, values::WAITS).map(|time| settings.listener.grace = time),
    )
    .or("7000"),
];
