// Command qosd learns how the quality of the services on a hypervisor host
// depends on resources and load, and exports its predictions to Prometheus.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/version"
)

// action runs a command once its flags are parsed.
type action func(ctx context.Context, stdout, stderr io.Writer) error

// command declares the flags of one command and returns what runs it.
type command struct {
	name, help string
	declare    func(*kingpin.CmdClause) action
}

func commands() []command {
	return []command{
		{"run", "Monitor this host and serve predictions.", runCommand},
		{"demo", "Run the daemon on a simulated host.", demoCommand},
		{"status", "Show every service, worst first.", statusCommand},
		{"incidents", "List the incidents, each with its likeliest cause.", incidentsCommand},
		{"explain", "Rank the causes of what changed in a window.", explainCommand},
		{"whatif", "Predict a service at another load or with other limits.", whatIfCommand},
		{"headroom", "Show how much more load each service can take.", headroomCommand},
		{"recommend", "Find the vCPUs, memory and threads that meet the objectives.", recommendCommand},
		{"placement", "Find the fewest moves that relieve the hosts that are short.", placementCommand},
		{"report", "Write an HTML report on a period: incidents, SLOs, sizes and moves.", reportCommand},
		{"check", "Validate the configuration and try every source.", checkCommand},
		{"replay", "Run the daemon's loop over a trace and score the models.", replayCommand},
		{"fit", "Compare the models on a table and predict new rows.", fitCommand},
		{"export", "Print the history as a trace.", exportCommand},
		{"import", "Load history from a trace or from a Prometheus server.", importCommand},
		{"backup", "Write a consistent copy of the store.", backupCommand},
	}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// run returns the exit status: 1 if the command failed, 2 if it was not understood.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	app := kingpin.New("qosd", "Learns and predicts the quality of the services on a hypervisor host.")
	app.Version(version.Print("qosd")).UsageWriter(stdout).ErrorWriter(stderr).HelpFlag.Short('h')
	actions := map[string]action{}
	for _, c := range commands() {
		actions[c.name] = c.declare(app.Command(c.name, c.help))
	}
	name, err := app.Parse(args)
	if err != nil {
		fmt.Fprintf(stderr, "qosd: %v (see qosd --help)\n", err)
		return 2
	}
	if err := actions[name](ctx, stdout, stderr); err != nil {
		fmt.Fprintf(stderr, "qosd %s: %v\n", name, err)
		return 1
	}
	return 0
}
