# Makes the database once, and sets its password at every start. The lab's role is no superuser.
set -eu
case ${LAB_DATABASE_PASSWORD:?} in *[!A-Za-z0-9_-]*)
    echo "error: LAB_DATABASE_PASSWORD goes into an address, so it may hold only letters, digits, - and _" >&2
    exit 2
esac

cd /var/lib/postgresql
as_superuser() { postgres --single -D "$1" -c exit_on_error=on -c log_min_error_statement=panic postgres >/dev/null; }

if [ ! -d data ]; then
    rm -rf unfinished
    initdb --encoding=UTF8 --locale=C.UTF-8 --auth-local=peer --auth-host=reject --no-instructions unfinished
    sed -i '1i host lab lab all scram-sha-256' unfinished/pg_hba.conf
    printf 'CREATE ROLE lab LOGIN\nCREATE DATABASE lab OWNER lab\n' | as_superuser unfinished
    mv unfinished data
fi
echo "ALTER ROLE lab PASSWORD '$LAB_DATABASE_PASSWORD'" | as_superuser data
exec postgres -D data -k /tmp -c listen_addresses='*'
