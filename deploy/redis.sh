# The password goes by standard input, since every user of the machine can read a command line.
# Nothing is kept on disk: the database is the record.
set -eu
exec redis-server - <<END
requirepass ${REDISCLI_AUTH:?}
save ""
END
