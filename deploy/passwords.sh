# Adds to the file each secret that it lacks. It changes nothing that is there.
set -eu
umask 077
file=$1

if [ ! -e "$file" ]; then
    touch "$file"
    chown --reference="$(dirname "$file")" "$file" 2>/dev/null || : # Docker Desktop gives it to the user by itself.
fi
[ -z "$(tail -c 1 "$file")" ] || echo >>"$file"
for name in LAB_DATABASE_PASSWORD LAB_REDIS_PASSWORD LAB_SECRET_KEY; do
    grep -q "^$name=[^[:space:]]" "$file" || echo "$name=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')" >>"$file"
done
echo "The passwords are in .env. Start the lab with: docker compose up --detach --wait"
