#!/usr/bin/env bash
# Runs a command as two ranks on two make-believe machines: network namespaces with host names of
# their own, which reach each other only by TCP over a virtual cable. It needs root, `ip`, and
# Open MPI 5's mpirun on PATH. RATE, such as 100mbit, slows the cable.
#
#   tests/distributed/two_machines.sh weft train model.weft --data data.npz -o trained.weft
set -euo pipefail

# mpirun calls this script in place of ssh, to start its daemon on the other machine.
if [[ ${1:-} == --enter ]]; then
  exec ip netns exec "$WEFT_NAMESPACE-${2##*.}" unshare --uts \
    sh -c "hostname machine${2##*.}; ${*:3}"
fi

: "${1:?give the command to run}"
export WEFT_NAMESPACE=weft-$$
network=10.77.0
trap 'ip netns delete "$WEFT_NAMESPACE-1"; ip netns delete "$WEFT_NAMESPACE-2"' EXIT
ip netns add "$WEFT_NAMESPACE-1"
ip netns add "$WEFT_NAMESPACE-2"
ip link add cable netns "$WEFT_NAMESPACE-1" type veth peer name cable netns "$WEFT_NAMESPACE-2"
for machine in 1 2; do
  ip -n "$WEFT_NAMESPACE-$machine" address add "$network.$machine/24" dev cable
  ip -n "$WEFT_NAMESPACE-$machine" link set cable up
  ip -n "$WEFT_NAMESPACE-$machine" link set lo up
  if [[ -n ${RATE:-} ]]; then
    tc -n "$WEFT_NAMESPACE-$machine" qdisc add dev cable root tbf rate "$RATE" burst 64k latency 1s
  fi
done

# Each rank takes its machine to have all the cores.
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-1}
ip netns exec "$WEFT_NAMESPACE-1" unshare --uts sh -c 'hostname machine1; exec "$@"' - \
  mpirun --allow-run-as-root --host "$network.1,$network.2" --bind-to none -x OMP_NUM_THREADS \
  --prtemca plm_ssh_agent "$(realpath "$0") --enter" --mca pml ob1 --mca btl self,tcp "$@"

for machine in 1 2; do
  bytes=$(ip netns exec "$WEFT_NAMESPACE-$machine" cat /sys/class/net/cable/statistics/tx_bytes)
  echo "machine$machine sent $bytes bytes" >&2
done
