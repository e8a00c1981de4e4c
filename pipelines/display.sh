# shellcheck shell=bash
# What glasses and projector share. It follows common.sh.

# stream NAME FILE: sets the array NAME to elements that give a clip at its own rate, or a still at
# RATE frames a second. Both are stretched to SIZE, or to any size that the display's sink asks for.
stream() {
  picture "$@"
  local -n branch=$1
  local caps=video/x-raw,format=RGBA,pixel-aspect-ratio=1/1 rate=${RATE:-60}
  if [[ ${SIZE:-} ]]; then
    [[ $SIZE =~ ^([1-9][0-9]*)x([1-9][0-9]*)$ ]] || fail "SIZE is \"$SIZE\", expected one like 1280x720"
    caps+=",width=${BASH_REMATCH[1]},height=${BASH_REMATCH[2]}"
  fi
  [[ $rate =~ ^[1-9][0-9]*$ ]] || fail "RATE is \"$rate\", expected a whole number such as 60"
  # A slow preview must not make it drop the display's frames.
  branch+=(! videoconvertscale add-borders=false qos=false ! "$caps")
  if [[ $(probe "$2" packet=size | grep -c .) == 1 ]]; then
    branch+=(! imagefreeze is-live=true ! "video/x-raw,framerate=$rate/1")
  fi
}

# probe FILE ENTRIES: what ffprobe says of the file's video and its first two frames.
probe() {
  ffprobe -v quiet -select_streams v:0 -read_intervals %+#2 -show_entries "$2" -of csv=p=0:s=x "file:$1"
}
