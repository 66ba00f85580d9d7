#!/bin/sh
# Build a Debian trixie tree holding GIMP 3, Krita and a virtual screen, for machines that lack them.
# Usage, as root: build_chroot.sh FOLDER
set -eu
root=$1
export DEBIAN_FRONTEND=noninteractive

apt-get update -qq
apt-get install -y -qq debootstrap debian-archive-keyring
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)

# Built under another name, so that an interrupted build is never taken for a whole one.
partial=$root.partial
rm -rf --one-file-system "$partial"
mkdir -p "$partial"
debootstrap --variant=minbase trixie "$partial" "$mirror"
cp /etc/hosts /etc/resolv.conf "$partial/etc/"
printf '#!/bin/sh\nexit 101\n' > "$partial/usr/sbin/policy-rc.d"
chmod +x "$partial/usr/sbin/policy-rc.d"
echo force-unsafe-io > "$partial/etc/dpkg/dpkg.cfg.d/fast"

unshare --mount --pid --fork --kill-child sh -ec '
  mount -t proc proc "$1/proc"
  mount --rbind /dev "$1/dev"
  chroot "$1" apt-get update -qq
  chroot "$1" apt-get install -y -qq --no-install-recommends gimp krita python3-gi gir1.2-gimp-3.0 \
    python3-pyqt5 xvfb xdotool xauth openbox fonts-dejavu-core
  chroot "$1" apt-get clean' sh "$partial"
mv "$partial" "$root"
