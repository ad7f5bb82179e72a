"""The structured log. It goes through `logging`, so a program that embeds sweeper can route it."""

import logging

import structlog

logging.getLogger("sweeper").addHandler(logging.NullHandler())

log: structlog.stdlib.BoundLogger = structlog.wrap_logger(
    logging.getLogger("sweeper"),
    wrapper_class=structlog.stdlib.BoundLogger,
    processors=[structlog.stdlib.filter_by_level, structlog.stdlib.render_to_log_kwargs],
)
