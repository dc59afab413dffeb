#!/bin/bash
# A farm across the job's nodes: a worker for each task, and the dispatcher and the recorder on the first node.
# With TPCTRACK_RECORDERS=N, a scheduler and N recorders take their place, and the workers join by themselves.
# usage: sbatch --nodes N --ntasks-per-node K --cpus-per-task C farm.sbatch FOLDER [EVENTS.tpc [REPLAY_OPTION...]]
# FOLDER must be shared by the nodes. With EVENTS.tpc the job ends once those events are recorded; without, it serves
# until `scancel --batch --signal=TERM` or its time limit. That signal drains the farm, and Slurm sends it a minute
# before the time limit. The nodes must also share the program and the configuration.
#
#   TPCTRACK            the program, unless it is on the PATH
#   TPCTRACK_CONFIG     --config of the dispatcher and the workers; leave daemon.device.index out of it
#   TPCTRACK_ALLOW      a file with the public keys of senders outside the job
#   TPCTRACK_PORT       the port of the dispatcher's input, in place of any free one
#   TPCTRACK_RECORDERS  as above; outside senders then need --direct
#
# In FOLDER:
#   tracks.tpc          the results, or tracks-1.tpc and so on; a later job adds to them, and to set-aside.tpc
#   input               the endpoint for senders, while the job serves
#   targets.yml         the daemons, for Prometheus; it is emptied when the job ends
#   farm.key, farm.pub  the key of the job's own programs, made on the folder's first use
#
# Each task tracks one event on each of its CPUs, and a node's tasks take its NVIDIA GPUs in turn. Each daemon binds its
# node's NodeAddr, or the address from which it reaches the other nodes if that name gives only loopback.
#SBATCH --job-name=tpctrack
#SBATCH --no-kill
#SBATCH --open-mode=append
#SBATCH --signal=B:TERM@60
set -euo pipefail

tpctrack=$(realpath "$(type -P "${TPCTRACK:-tpctrack}" || echo "farm.sbatch: set TPCTRACK to the program" >&2)")
folder=$(realpath -m "${1:?name a folder that the nodes share}")
replay=(${2+"$(realpath -e "$2")" "${@:3}"})
config=${TPCTRACK_CONFIG:+$(realpath -e "$TPCTRACK_CONFIG")}
allowed=${TPCTRACK_ALLOW:+$(<"$TPCTRACK_ALLOW")}
cpus=${SLURM_CPUS_PER_TASK:-1}
direct=${TPCTRACK_RECORDERS:+--direct}
if [[ $direct && ! $TPCTRACK_RECORDERS =~ ^[1-9][0-9]?$ ]]; then
  echo "farm.sbatch: TPCTRACK_RECORDERS is a number of recorders" >&2 && exit 2
fi
recorders=()

# The first address of a host that is not a loopback address, IPv4 before IPv6.
address_of() {
  { getent ahostsv4 "$1" || true; getent ahostsv6 "$1" || true; } |
    awk '!found && $1 !~ /^(::ffff:)?127\.|^::1$/ { print $1; found = 1 } END { exit !found }'
}

# The address at which the other nodes reach this one.
node_address() {
  local host other
  host=$(sinfo --noheader --nodes "$SLURMD_NODENAME" --format %o | uniq)
  if [[ $host =~ ^[0-9.]+$|:|^localhost$ ]]; then echo "$host" && return; fi
  address_of "$host" && return
  # Debian's /etc/hosts gives a node's own name 127.0.1.1. The route to another node shows the cluster's network.
  for other in $(sinfo --noheader --format %o); do
    other=$(address_of "$other") && ip route get "$other" | grep -oP ' src \K\S+' && return
  done
  # The cluster has no other node.
  hostname --all-ip-addresses | awk '{ print NF ? $1 : "127.0.0.1" }'
}

# As an endpoint has it.
node_host() {
  local address
  address=$(node_address)
  if [[ $address == *:* ]]; then echo "[$address]"; else echo "$address"; fi
}

# Runs a daemon on this node's address, with ports that the system picks. It runs on every node.
listen() {
  local address
  address=$(node_host)
  exec "${@:2}" --input "tcp://$address:$1" --output "tcp://$address:*" --http "$address:0"
}
endpoints='input (tcp://[^ ]+) output ([^ ]+) http ([^ ]+)'

# Waits until the log of a process matches a pattern, and leaves the match in BASH_REMATCH.
await_line() {
  until [[ $(<"$2") =~ $3 ]]; do
    kill -0 "$1" 2>/dev/null || { cat "$2" >&2 && exit 1; }
    sleep 0.1
  done
}

# Leaves a task one of the GPUs that it sees, in turn, since every daemon would choose the same.
choose_gpu() {
  local visible=${CUDA_VISIBLE_DEVICES-$(nvidia-smi --list-gpus 2>/dev/null | grep -oP 'UUID: \KGPU-[^)]+')} gpus
  read -ra gpus <<<"${visible//[,$'\n']/ }"
  if ((${#gpus[@]} > 1)); then export CUDA_VISIBLE_DEVICES=${gpus[SLURM_LOCALID % ${#gpus[@]}]}; fi
}

announce() { echo "- {targets: ['$2'], labels: {job: tpctrack-$1, farm: slurm-$SLURM_JOB_ID}}" >>targets.yml; }

# Copies the workers' logs, which srun labels by task, and lists each worker as it comes up.
register_workers() {
  while IFS= read -r line; do
    printf '%s\n' "$line"
    [[ $line =~ ^\ *([0-9]+):.*$endpoints ]] || continue
    [[ $direct ]] || echo "task${BASH_REMATCH[*]:1:3}" >>workers.txt
    announce serve "${BASH_REMATCH[4]}"
  done
}

# The dispatcher drains first, while its workers and its recorder are still there.
finish() {
  local status=$?
  trap '' TERM
  rm -f input
  # Prometheus keeps the targets of a file that it cannot read, and drops those of an empty one.
  : >targets.yml
  for child in ${sender-} ${dispatcher-} "${recorders[@]}"; do
    if kill "$child" 2>/dev/null; then wait "$child" || status=1; fi
  done
  # Without --batch this signals the workers alone.
  scancel --quiet --signal=TERM "$SLURM_JOB_ID" || status=1
  wait
  # A worker may have come up in the meantime.
  : >targets.yml
  exit "$status"
}

mkdir -p "$folder"
cd "$folder"
# A second job would take the first one's list of workers.
exec {lock}>lock
flock --nonblock "$lock" || { echo "farm.sbatch: another job uses $folder" >&2 && exit 2; }
# The job's programs share one key. Outside senders are admitted by the dispatcher, or by the scheduler and its workers.
[[ -f farm.key ]] || "$tpctrack" keygen farm
printf '%s\n' "$(<farm.pub)" "$allowed" >allowed.pub
client=(--key farm.key --server-key farm.pub)
: >workers.txt
: >targets.yml
trap finish EXIT
# A replay that is cut short is a failure.
trap 'exit $((${#replay[@]} > 0))' TERM

attempt=$SLURM_JOB_ID-${SLURM_RESTART_COUNT:-0}
places=
for ((number = 1; number <= ${TPCTRACK_RECORDERS:-0}; number++)); do
  log=record-$number-$attempt.log
  : >"$log"
  "$tpctrack" record --from "bind:tcp://$(node_host):*" -o "tracks-$number.tpc" --append --follow \
    --key farm.key --allow farm.pub 2>>"$log" &
  recorders+=($!)
  await_line $! "$log" 'listening on (tcp://[^[:space:]]+)'
  places+=${places:+,}${BASH_REMATCH[1]}
done
if [[ $direct ]]; then mode=(--direct --recorders "$places"); else mode=(--workers workers.txt); fi

log=dispatch-$attempt.log
: >"$log"
listen "${TPCTRACK_PORT:-*}" "$tpctrack" dispatch ${config:+--config "$config"} "${mode[@]}" \
  --worker-events $((cpus + 3)) "${client[@]}" --allow allowed.pub 2>>"$log" &
dispatcher=$!
await_line "$dispatcher" "$log" "$endpoints"
input=${BASH_REMATCH[1]} output=${BASH_REMATCH[2]}
announce dispatch "${BASH_REMATCH[3]}"

if [[ $direct ]]; then
  joining=(--join "$input" "${client[@]}" --allow allowed.pub)
else
  joining=(--key farm.key --allow farm.pub)
  "$tpctrack" record --from "$output" -o tracks.tpc --append --follow "${client[@]}" 2>>record.log &
  recorders=($!)
fi
# The job goes on for as long as any worker does.
srun --label --no-kill --kill-on-bad-exit=0 --wait=0 --cpus-per-task "$cpus" \
  bash -c "$(declare -f address_of node_address node_host listen choose_gpu); choose_gpu; listen \"\$@\"" \
  worker '*' "$tpctrack" serve ${config:+--config "$config"} \
  --events-in-flight "$cpus" "${joining[@]}" 2>&1 | register_workers >>workers.log &
workers=$!

echo "$input" >input
echo "farm.sbatch: send events to $input"
if ((${#replay[@]})); then
  "$tpctrack" replay "${replay[@]}" --to "$input" ${direct:+"$direct"} "${client[@]}" &
  sender=$!
fi
if ! wait -n -p ended "$dispatcher" "${recorders[@]}" "$workers" ${sender:+"$sender"} ||
  [[ $ended != "${sender-}" ]]; then
  echo "farm.sbatch: a part of the farm has ended; see the logs in $folder" >&2
  exit 1
fi
