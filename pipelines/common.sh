# shellcheck shell=bash
# What the scripts in this folder share.
set -euo pipefail

checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
export GST_PLUGIN_PATH=${GST_PLUGIN_PATH:+$GST_PLUGIN_PATH:}$checkout/target/release
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# needs COUNT ARGUMENTS...: with fewer arguments, shows the comment at the top of the script.
needs() {
  (($# > $1)) && return
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit 2
}

# input NAME FILE: sets the array NAME to elements that decode the file's video.
# gst-launch would parse a file's name as pipeline syntax, so it gets a link with a plain one.
input() {
  [[ -r $2 && ! -d $2 ]] || fail "cannot read \"$2\""
  ln -s "$(realpath -- "$2")" "$work/$1"
  local -n elements=$1
  # The filter can be linked at once, so frames wait for the file however long it takes to open.
  # shellcheck disable=SC2034 # The caller reads it by its own name.
  elements=(filesrc "location=$work/$1" ! decodebin ! capsfilter caps=video/x-raw)
}

# picture NAME FILE: the same, turned as a phone or a camera asks for.
picture() {
  input "$@"
  local -n decoder=$1
  decoder+=(! videoconvert ! videoflip video-direction=auto)
}

# output FILE [CODEC]: fails now, and not after the work, for a file that should not or cannot be
# written with this FFmpeg codec (H.264).
output() {
  local link
  for link in "$work"/*; do
    [[ ! $1 -ef $link ]] || fail "\"$1\" is also an input"
  done
  [[ -w $(dirname -- "$1") && ! -d $1 ]] || fail "cannot write \"$1\""
  local extension=${1##*.} codec=${2:-libx264}
  ffmpeg -nostdin -v quiet -y -f lavfi -i color=d=0.04 -c:v "$codec" "$work/trial.${extension//[^[:alnum:]]/}" ||
    fail "the kind of file that \"$1\" names cannot hold ${codec/libx264/H.264}; try .mkv"
  destination=$1
}

# deliver NAME FFMPEG-INPUT...: writes the output, in the container that its name asks for, with
# the sound of the input NAME, which is encoded again only if that container cannot hold it.
deliver() {
  local streams=(-nostdin -y "${@:2}" -i "$work/$1" -map 0:v -map '1:a?')
  ffmpeg -v quiet "${streams[@]}" -c copy "file:$destination" ||
    ffmpeg -v error "${streams[@]}" -c:v copy "file:$destination"
  echo "Wrote $destination"
}

# A live source and sinks, each as a pipeline's text.
read -ra camera_source <<<"${CAMERA:-v4l2src ! decodebin}"
read -ra screen_sink <<<"${SCREEN:-autovideosink}"
export camera_source screen_sink

progress=(progressreport update-freq=1)
# A low quantiser, or the codec would smooth the grain away. 4:2:0 needs even sides.
encoder=(videoconvertscale ! 'video/x-raw,format=I420,width=[2,8192,2],height=[2,8192,2]'
  ! x264enc pass=quant quantizer=17 speed-preset=veryfast)

# render NAME PIPELINE...: encodes what the pipeline's last element gives, and delivers it.
render() {
  gst-launch-1.0 -q -e "${@:2}" ! "${progress[@]}" ! "${encoder[@]}" ! qtmux ! filesink "location=$work/video"
  deliver "$1" -noautorotate -i "$work/video"
}

# show PIPELINE...: plays it on the screen.
show() {
  gst-launch-1.0 "$@" ! videoconvert ! "${screen_sink[@]}"
}
