#!/bin/sh
# Installs Covey on a flight computer, with no network: sh install.sh [FOLDER]
# Run it as the user who is to run Covey. It writes only in FOLDER.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
prefix=$(realpath -m "${1:-$HOME/covey}")
python=${PYTHON:-python@PYTHON@}
ros_setup="@ROS_SETUP@"

refuse() { echo "$1" >&2; exit 2; }
case $prefix in *[!A-Za-z0-9/._-]*) refuse "$prefix: choose a folder with a plain name, for systemd's sake." ;; esac
[ "$(uname -m)" = @MACHINE@ ] || refuse "This bundle is for @MACHINE@. Make one on a computer like this one."
"$python" -c 'import ensurepip' || refuse "It needs Python @PYTHON@, with venv. Install that, or name it in PYTHON."
[ -z "$ros_setup" ] || [ -f "$ros_setup" ] || refuse "It needs the ROS 2 of $ros_setup. Install that."
(cd "$here" && sha256sum --check --quiet SHA256SUMS) || refuse "The bundle is damaged. Copy it again."

"$python" -m venv --clear ${ros_setup:+--system-site-packages} "$prefix/venv"
"$prefix/venv/bin/python" -m pip install --quiet --no-index --no-deps "$here"/wheels/*.whl
cp -R "$here/interfaces/." "$prefix/venv"
install -d -m 700 "$prefix/fleet"
cp -R "$here/fleet/." "$prefix/fleet"
printf '#!/bin/sh\n%s\nexec %s/venv/bin/covey "$@"\n' "${ros_setup:+. $ros_setup}" "$prefix" >"$prefix/covey"
chmod +x "$prefix/covey"
sed "s|@PREFIX@|$prefix|g; s|@USER@|$(id -un)|" "$here/covey@.service" >"$prefix/covey@.service"

echo "Compiling the kernels, which takes some minutes."
"$prefix/covey" doctor || true
echo "Next, with this aircraft's id:"
echo "  $prefix/covey doctor $prefix/fleet/fleet.yaml --aircraft ID"
echo "  sudo cp $prefix/covey@.service /etc/systemd/system && sudo systemctl enable --now covey@ID"
