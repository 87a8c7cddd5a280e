#!/bin/sh
# Builds the packages, on Linux. ARCHS, FORMATS and DIST narrow the set and move it.
set -eu
cd "$(dirname "$0")/../.."
: "${VERSION:=unknown}" "${ARCHS:=amd64 arm64}" "${FORMATS:=deb rpm tar}" "${DIST:=dist}"
mkdir -p "$DIST"
DIST=$(cd "$DIST" && pwd)

# A package's version starts with a digit and has no hyphen. Without a tag, the commit's time orders it.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
case $VERSION in
v[0-9]*.* | [0-9]*.*) release=${VERSION#v} ;;
*) release=0.0.0+$(date -u -d "@$SOURCE_DATE_EPOCH" +%Y%m%d%H%M%S).$VERSION ;;
esac
release=$(echo "$release" | sed -E 's/-(alpha|beta|rc)/~\1/; s/-/+/g')
export SOURCE_DATE_EPOCH

# build FILE ARCH
build() {
	CGO_ENABLED=0 GOOS=linux GOARCH=$2 go build -o "$1" \
		-ldflags "-s -w -X github.com/prometheus/common/version.Version=$VERSION" ./cmd/qosd
}

tools=$PWD/.cache/nfpm-v2.48.0
[ -x "$tools/nfpm" ] || CGO_ENABLED=0 GOBIN=$tools go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

# The packages and the tarball hold the same tree.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022
root=$work/root
share=$root/usr/share
install -D -m 644 deploy/qosd.yml "$root/etc/qosd/qosd.yml"
install -D -m 644 deploy/systemd/qosd.default "$root/etc/default/qosd"
install -D -m 644 deploy/systemd/qosd.service "$root/usr/lib/systemd/system/qosd.service"
install -D -m 644 LICENSE "$share/doc/qosd/copyright"
mkdir -p "$share/qosd" "$share/man/man1" "$share/bash-completion/completions" "$share/zsh/site-functions"
cp -r ./*.md docs examples "$share/doc/qosd"
cp -r deploy/grafana deploy/prometheus deploy/tomcat "$share/qosd"
find "$share/qosd" \( -name '*.go' -o -name 'go.*' -o -name '*_test.yml' -o -type d -empty \) -delete

build "$work/qosd" "$(go env GOHOSTARCH)"
"$work/qosd" --help-man >"$work/manual"
{
	# The generated header holds the whole text of --version, and no summary for apropos.
	printf '.TH QOSD 1 "" "qosd %s"\n.SH NAME\n' "$release"
	printf '%s\n' 'qosd \- predict the quality of the services on a hypervisor host'
	sed -n '/^\.SH "SYNOPSIS"/,$p' "$work/manual"
} >"$share/man/man1/qosd.1"
gzip -9n "$share/man/man1/qosd.1"
"$work/qosd" --completion-script-bash >"$share/bash-completion/completions/qosd"
"$work/qosd" --completion-script-zsh >"$share/zsh/site-functions/_qosd"
cp deploy/package/*.sh "$work"

for arch in $ARCHS; do
	build "$root/usr/bin/qosd" "$arch"
	for format in $FORMATS; do
		if [ "$format" = tar ]; then
			name=qosd-$release.linux-$arch
			tar -czf "$DIST/$name.tar.gz" -C "$work" --owner=0 --group=0 --sort=name \
				--mtime="@$SOURCE_DATE_EPOCH" --transform "s/^root/$name/" root
			echo "created tarball: $DIST/$name.tar.gz"
		else
			(cd "$work" && ARCH=$arch RELEASE=$release "$tools/nfpm" package \
				--config "$OLDPWD/deploy/package/nfpm.yml" --packager "$format" --target "$DIST")
		fi
	done
done
