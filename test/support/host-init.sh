# The first process of one test host. The host lasts until this script's input ends.
# Usage: host-init.sh CLUSTER_FOLDER NAME
set -e
cluster=$1 name=$2

hostname "$name"
ip link set lo up
for private in /tmp /home /srv /dev/shm /run; do mount -t tmpfs -o mode=1777 none "$private"; done
chmod 755 /home /run
mkdir /run/sshd /home/trainer
for file in passwd group; do mount --bind "$cluster/etc/$file" "/etc/$file"; done
mount --bind "$cluster/etc/hosts.$name" /etc/hosts
if [ -e "$cluster/etc/share-home" ]; then
  mount --bind "$cluster/home" /home/trainer
else
  cp -a "$cluster/home/." /home/trainer
fi

/usr/sbin/sshd -f "$cluster/etc/sshd_config" -E "$cluster/sshd.$name.log"
echo up
read -r _
