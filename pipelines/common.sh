# shellcheck shell=bash
# What the scripts in this folder share. media/ does their reading and writing.
set -euo pipefail

checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
export GST_PLUGIN_PATH=${GST_PLUGIN_PATH:+$GST_PLUGIN_PATH:}$checkout/target/release
media_options=()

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

# picture NAME FILE: sets the array NAME to the start of a branch that gives the file's frames.
# The first picture is the clip, whose times, tags and sound an output keeps.
picture() {
  media_options+=("--source=$1=$2")
  local -n elements=$1
  # shellcheck disable=SC2034 # The caller reads it by its own name.
  elements=("@$1")
}

# output FILE [CODEC]: where the frames go, and the codec that a movie has unless the user names one.
output() {
  media_options+=("--output=$1" "--codec=${2:-h264}")
}

# media ACTION WORDS...: takes the script's place, so that signals reach it.
media() {
  ARSYNTH_SCRIPT=${0##*/} exec python3 "$checkout/pipelines/media" "${media_options[@]}" "$@"
}

# render PIPELINE...: delivers what the pipeline's last element gives.
render() {
  media render "$@"
}

# A live source and sinks, each as a pipeline's text.
read -ra camera_source <<<"${CAMERA:-v4l2src ! decodebin}"
read -ra screen_sink <<<"${SCREEN:-autovideosink}"
export camera_source screen_sink

# show PIPELINE...: plays it on the screen.
show() {
  media show "$@" ! videoconvert ! "${screen_sink[@]}"
}
