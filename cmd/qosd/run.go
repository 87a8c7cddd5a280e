package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/promslog"
	logflag "github.com/prometheus/common/promslog/flag"
	"github.com/prometheus/common/version"
	toolkit "github.com/prometheus/exporter-toolkit/web"
	"github.com/prometheus/exporter-toolkit/web/kingpinflag"
	"golang.org/x/sys/unix"

	"qosd/collector"
	"qosd/internal/agent"
	"qosd/internal/client"
	"qosd/internal/config"
	"qosd/internal/engine"
	"qosd/internal/web"
	"qosd/store"
)

func runCommand(cmd *kingpin.CmdClause) action {
	flags := declareDaemon(cmd, "info")
	dir := declareStoragePath(cmd)
	return func(ctx context.Context, _, stderr io.Writer) error {
		return flags.start(stderr, func(o agent.Options, listeners *agent.Listeners) (err error) {
			o.Logger.Info("Starting qosd", "version", version.Info())
			if os.Geteuid() == 0 {
				o.Logger.Warn("qosd is running as root, which it does not need: libvirt's read-only socket is enough")
			}
			if o.Store, err = openHostStore(*dir, agent.Limits(o.Config), o.Logger); err != nil {
				return err
			}
			defer o.Store.Close()
			a, err := agent.New(o)
			if err != nil {
				return err
			}
			return a.Run(ctx, collector.New(o.Config.Collector(), collector.Options{Logger: o.Logger, Local: a.Observe}), listeners)
		})
	}
}

// daemonFlags are those that run and demo share.
type daemonFlags struct {
	configFile *string
	listen     *toolkit.FlagConfig
	web        web.Options
	log        promslog.Config
}

func declareDaemon(cmd *kingpin.CmdClause, logLevel string) *daemonFlags {
	f := &daemonFlags{
		configFile: cmd.Flag("config.file", "Configuration file, read again on SIGHUP. Without one, the defaults apply.").PlaceHolder("FILE").String(),
		listen:     kingpinflag.AddFlags(cmd, strings.TrimPrefix(client.DefaultURL, "http://")),
		log:        promslog.Config{Level: promslog.NewLevel(), Format: promslog.NewFormat()},
	}
	cmd.GetFlag("web.listen-address").Help("Address on which to serve metrics, the API and the page. Repeatable.")
	f.web.Flags(cmd)
	cmd.Flag(logflag.LevelFlagName, logflag.LevelFlagHelp).Default(logLevel).HintOptions(promslog.LevelFlagOptions...).SetValue(f.log.Level)
	cmd.Flag(logflag.FormatFlagName, logflag.FormatFlagHelp).Default("logfmt").HintOptions(promslog.FormatFlagOptions...).SetValue(f.log.Format)
	return f
}

// start prepares the process and calls serve with all of an agent's options but its store.
func (f *daemonFlags) start(stderr io.Writer, serve func(agent.Options, *agent.Listeners) error) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	f.log.Writer = stderr
	o := agent.Options{
		Web:     f.web,
		Logger:  promslog.New(&f.log),
		Load:    func() (*config.Config, error) { return loadConfig(*f.configFile) },
		Reloads: hangups,
	}
	var err error
	if o.Config, err = o.Load(); err != nil {
		return err
	}
	listeners, err := agent.Listen(f.listen)
	if err != nil {
		return err
	}
	defer listeners.Close()
	tuneRuntime()
	return serve(o, listeners)
}

func loadConfig(path string) (*config.Config, error) { return config.Load(path, engine.Models()...) }

// tuneRuntime leaves the host to its guests, unless the environment says otherwise.
// One thread trains while another samples and serves.
func tuneRuntime() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(min(2, runtime.GOMAXPROCS(0)))
	}
}

const systemStorage = "/var/lib/qosd"

// declareStoragePath declares where a real host's store is. The default is the
// service's directory, or one at home for a user who cannot write there.
func declareStoragePath(cmd *kingpin.CmdClause) *string {
	dir := systemStorage
	if home, err := os.UserHomeDir(); err == nil && os.Geteuid() != 0 && unix.Access(dir, unix.W_OK) != nil {
		dir = filepath.Join(home, ".local", "state", "qosd")
	}
	return cmd.Flag("storage.path", "Directory of the store. The default is "+systemStorage+", or ~/.local/state/qosd for a user who cannot write there.").
		Envar("STATE_DIRECTORY").Default(dir).PlaceHolder("DIR").String()
}

func openStore(dir string, limits store.Limits, log *slog.Logger) (*store.Store, error) {
	st, err := store.Open(dir, limits)
	if errors.Is(err, store.ErrInUse) {
		return nil, fmt.Errorf("%w; stop that qosd first, or choose another --storage.path", err)
	}
	if err != nil {
		return nil, err
	}
	if s := st.Salvaged(); s != nil {
		log.Error("The store was damaged; it is moved aside, and what could be read is kept",
			"err", s.Cause, "moved_to", s.MovedTo, "intervals_recovered", s.Intervals)
	}
	return st, nil
}

// openHostStore keeps measurements apart from a simulation's history.
func openHostStore(dir string, limits store.Limits, log *slog.Logger) (*store.Store, error) {
	st, err := openStore(dir, limits, log)
	if err == nil && st.Origin() != "" {
		st.Close()
		return nil, fmt.Errorf("%s holds the simulated history of qosd demo; choose another --storage.path", dir)
	}
	return st, err
}
