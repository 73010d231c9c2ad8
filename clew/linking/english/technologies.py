"""Well-known technologies and their aliases. Any other name is learned from the store."""

from clew.linking.names import key_of, parts_of, words_of

# `Name=Alias=Alias`. A spelling that is also an everyday word ends in `?`: it counts only where written as a name.
_CATALOGUE = """
.NET=dotnet, ActiveMQ, Airflow?=Apache Airflow, Akka, AKS=Azure Kubernetes Service, Alertmanager, Algolia, Android,
Angular?, Ansible, Apollo?, Argo CD, Athena?=Amazon Athena, Aurora?=Amazon Aurora, Auth0, AWS=Amazon Web Services,
Azure?=Microsoft Azure, Babel?, Bash?, Bazel, BigQuery, Bitbucket, Buildkite, Bun?, C#=C Sharp, C++=cpp, Caddy?,
Capacitor?, Cargo?, Cassandra?=Apache Cassandra, Celery?, Chrome?=Google Chrome, Cilium, CircleCI, ClickHouse, Clojure,
Cloudflare, CloudFormation, CloudFront, CloudWatch, CMake, CockroachDB, Cognito=Amazon Cognito, Concourse?,
Confluence?, Consul?, containerd, CoreDNS, CouchDB, CUDA, curl?, Cypress?, Dagster, Dart?, Databricks, Datadog, dbt,
Debezium, Debian, Deno, Dependabot, Django, Docker, Docker Compose, DuckDB, DynamoDB, EC2=Amazon EC2=AWS EC2,
ECR=Amazon ECR=AWS ECR, ECS=Amazon ECS=AWS ECS, EKS=Amazon EKS=AWS EKS=Elastic Kubernetes Service, Elasticsearch,
Electron?, Elixir?, Envoy?, Erlang, esbuild, ESLint, etcd, Expo?, Express?=Express.js,
F#=F Sharp, Fargate=AWS Fargate, FastAPI, Fastify, Fastly, ffmpeg, Figma, Firebase, Firefox, Firestore, Fivetran,
Flask?, Flink=Apache Flink, Fluent Bit, Fluentd, Flutter?, Flyway, Gatsby?, Git, GitHub, GitHub Actions=GHA=GH Actions,
GitLab, GKE=Google Kubernetes Engine, Go?=Golang, Google Cloud=GCP=Google Cloud Platform, Gradle, Grafana, GraphQL,
gRPC, Gunicorn, Hadoop, HAProxy, Haskell, Helm?, Heroku, Hibernate?, Homebrew, htmx, Hugging Face, InfluxDB, iOS,
Istio, Jaeger, Java, JavaScript=JS?=ECMAScript, Jenkins?, Jest?, Jira, jq, jQuery, JUnit, Jupyter, JVM,
JWT=JSON Web Token, k6, Kafka=Apache Kafka, Keras, Keycloak, Kibana, Kinesis=Amazon Kinesis, Kong?, Kotlin, Ktor,
kubectl, Kubernetes=k8s, Kustomize, Lambda?=AWS Lambda, LangChain, Laravel, LaunchDarkly, Linkerd, Linux, Liquibase,
Logstash, Loki?, Looker?, Lua, macOS=OS X=Mac OS, Mailgun, MariaDB, Maven?, Meilisearch, Memcached, Metabase, MinIO,
MLflow, Mocha?, MongoDB=Mongo, MQTT, mypy, MySQL, NATS, Neo4j, NestJS, Netlify, New Relic, Next.js, nginx, Nix?,
Node.js=Node?, Nomad?, Notion?, npm, NumPy, Nuxt=Nuxt.js, OAuth, Objective-C=ObjC, OCaml, Okta, OpenAPI,
OpenID Connect=OIDC, OpenSearch, OpenShift, OpenSSL, OpenTelemetry=OTel, OpenTofu, Opsgenie, Packer?, PagerDuty,
pandas?, Perl, PgBouncer, Phoenix?, PHP, pip?, Playwright?, pnpm, Podman, Poetry?, Polars, PostGIS,
PostgreSQL=Postgres=pgsql=PG?, Power BI, PowerShell, Prettier?, Prisma, Prometheus, Protocol Buffers=protobuf,
Pulsar?=Apache Pulsar, Pulumi, Puppet?, Puppeteer?, Pydantic, PyPI, pytest, Python=Python3, PyTorch, Qdrant, Quarkus,
RabbitMQ=RMQ, RDS=Amazon RDS=AWS RDS, React Native, React?=React.js, Redis, Redshift?, Redux, Renovate?,
RHEL=Red Hat Enterprise Linux, Rollup?, Route 53=Amazon Route 53, RSpec, RuboCop, Ruby on Rails=Rails?=RoR, Ruby?,
Ruff?, Rust?, S3=Amazon S3=AWS S3, Safari?, Salesforce, Sass?=SCSS, Scala, scikit-learn=sklearn, SciPy, ScyllaDB,
Selenium?, SendGrid, Sentry?, SES?=Amazon SES=AWS SES, Sidekiq, Slack?, Snowflake?, SNS=Amazon SNS=AWS SNS, Snyk,
Solr=Apache Solr, SonarQube, Spark?=Apache Spark, Spinnaker?, Splunk, Spring Boot, SQL Server=MSSQL, SQLAlchemy,
SQLite=sqlite3, SQS=Amazon SQS=AWS SQS, Storybook?, Stripe?, Supabase, Svelte, Swift?, SwiftUI, Symfony, systemd,
Tableau?, Tailwind?=Tailwind CSS, Temporal?, TensorFlow, Terraform, TimescaleDB, Tokio, Tomcat?, Traefik, Trino, Trivy,
Twilio, TypeScript=TS?, Ubuntu, Unity?, uv?, uvicorn, Vagrant?, Valkey, Varnish?, Vault?=HashiCorp Vault, Vercel, Vim,
Vite, Vitest, VS Code=Visual Studio Code, Vue=Vue.js, WebAssembly=wasm, webpack, Windows?, WireGuard, WordPress, Xcode,
XGBoost, Yarn?, Zendesk, Zig?, zod, ZooKeeper, zsh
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
