-- Prefect and MLflow both keep their migrations in a table called alembic_version, so each needs its own database.
CREATE DATABASE prefect;
CREATE DATABASE mlflow;
