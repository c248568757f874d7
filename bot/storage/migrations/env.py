"""Run by Alembic, on the connection that `bot.storage.migrate` holds the lock on."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
