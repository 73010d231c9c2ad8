"""Well-known technologies and their aliases. Any other name is learned from the store."""

from clew.graph.names import key_of, parts_of, words_of

# `Name=Alias=Alias`. A spelling that is also an everyday word ends in `?`: it counts only where written as a name.
_CATALOGUE = """
.NET=dotnet, Airflow?=Apache Airflow, Android, Angular?, Ansible, Argo CD, AWS=Amazon Web Services,
Azure?=Microsoft Azure, Bash?, Bazel, BigQuery, Bitbucket, Bun?, C#=C Sharp, C++=cpp, Cargo?,
Cassandra?=Apache Cassandra, Celery?, Chrome?=Google Chrome, CircleCI, ClickHouse, Clojure, Cloudflare, CloudFront,
CloudWatch, CMake, CockroachDB, Confluence?, Consul?, Cypress?, Dagster, Dart?, Databricks, Datadog, dbt, Debian,
Deno, Django, Docker, Docker Compose, DuckDB, DynamoDB, EC2=Amazon EC2=AWS EC2, ECR=Amazon ECR=AWS ECR,
ECS=Amazon ECS=AWS ECS, EKS=Amazon EKS=AWS EKS=Elastic Kubernetes Service, Elasticsearch, Electron?, Elixir?, Envoy?,
Erlang, esbuild, ESLint, etcd, Express?=Express.js, External Secrets Operator=ESO?, F#=F Sharp, FastAPI, Figma,
Firebase, Firefox, Flask?, Flink=Apache Flink, Flutter?, Git, GitHub, GitHub Actions=GHA, GitLab,
GKE=Google Kubernetes Engine, Go?=Golang, Google Cloud=GCP=Google Cloud Platform, Gradle, Grafana, GraphQL, gRPC,
Hadoop, HAProxy, Haskell, Helm?, Heroku, Homebrew, iOS, Istio, Java, JavaScript=JS?=ECMAScript, Jenkins?, Jest?, Jira,
jQuery, JUnit, Jupyter, JVM, JWT=JSON Web Token, Kafka=Apache Kafka, Keycloak, Kibana, Kotlin, kubectl,
Kubernetes=k8s, Kustomize, Lambda?=AWS Lambda, Laravel, Linux, Lua, macOS=OS X=Mac OS, MariaDB, Maven?, Memcached,
MongoDB=Mongo, mypy, MySQL, NATS, Neo4j, NestJS, Netlify, Next.js, nginx, Node.js=Node?, npm, NumPy, Nuxt=Nuxt.js,
OAuth, Objective-C=ObjC, Okta, OpenAPI, OpenID Connect=OIDC, OpenSearch, OpenSSL, OpenTelemetry=OTel, PagerDuty,
pandas?, Perl, PgBouncer, PHP, pip?, Playwright?, pnpm, Podman, Poetry?, Polars, PostgreSQL=Postgres=pgsql,
PowerShell, Prettier?, Prisma, Prometheus, Protocol Buffers=protobuf, Pulumi, Pydantic, pytest, Python=Python3,
PyTorch, Qdrant, RabbitMQ, RDS=Amazon RDS=AWS RDS, React?=React.js, React Native, Redis, Redshift?, Redux, Ruby?,
Ruby on Rails=Rails?=RoR, Ruff?, Rust?, S3=Amazon S3=AWS S3, Safari?, Scala, scikit-learn=sklearn, Selenium?, Sentry?,
Sidekiq, Slack?, Snowflake?, SNS=Amazon SNS=AWS SNS, Spark?=Apache Spark, Splunk, Spring Boot, SQL Server=MSSQL,
SQLAlchemy, SQLite=sqlite3, SQS=Amazon SQS=AWS SQS, Stripe?, Supabase, Svelte, Swift?, systemd,
Tailwind?=Tailwind CSS, TensorFlow, Terraform, Traefik, Twilio, TypeScript=TS?, Ubuntu, uv?, Vault?=HashiCorp Vault,
Vercel, Vim, Vite, Vitest, VS Code=Visual Studio Code, Vue=Vue.js, WebAssembly=wasm, webpack, Windows?, Xcode, Yarn?,
ZooKeeper
"""
_ENTRIES = [entry.strip().split("=") for entry in _CATALOGUE.split(",")]
_SPELLINGS = [spelling for entry in _ENTRIES for spelling in entry]

NAMES: dict[str, str] = {key_of(entry[0]): entry[0].rstrip("?") for entry in _ENTRIES}
"""The usual spelling, by its key."""
CANONICAL: dict[str, str] = {key_of(spelling): key_of(entry[0]) for entry in _ENTRIES for spelling in entry}
"""The usual spelling's key, by the key of any spelling."""
AMBIGUOUS = frozenset(key_of(spelling) for spelling in _SPELLINGS if spelling.endswith("?"))
SPACED: dict[str, set[str]] = {
    key_of(spelling): {" ".join(words_of(spelling)), " ".join(parts_of(spelling))} for spelling in _SPELLINGS
}
"""The ways to write each key as several words."""
PREFIXES = frozenset(key[:length] for key in CANONICAL for length in range(1, len(key) + 1))
