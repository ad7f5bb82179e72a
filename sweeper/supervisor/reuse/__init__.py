"""`--reuse`: the replies that an earlier run can give this one."""
