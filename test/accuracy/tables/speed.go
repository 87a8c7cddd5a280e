package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"qosd/ensemble"
	"qosd/internal/fit"
	"qosd/trainer"
)

// leastSpeedup is how many times faster than Cubist the tree must be.
const leastSpeedup = 2

// cubist prints the CPU seconds of one fit and prediction, after one to warm up, and the test RMSE.
const cubist = `suppressMessages(library(Cubist)); a <- commandArgs(TRUE)
train <- read.csv(a[1]); test <- read.csv(a[2]); inputs <- setdiff(names(train), a[-(1:2)])
once <- function() predict(cubist(train[inputs], train[[a[3]]]), test[inputs])
p <- once(); used <- system.time(for (i in 1:30) once())
cat(sum(used[1:2]) / 30, sqrt(mean((p - test[[a[3]]])^2)))`

// race times both on the first 80% split of each table, in CPU time.
func race(sets []dataset, rscript string) error {
	dir, err := os.MkdirTemp("", "qosd-tables")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var misses error
	for _, d := range sets {
		s, err := newSplit(d.table, 80, 0, dir)
		if err != nil {
			return err
		}
		columns := fit.Columns{Target: d.columns.Target, Ignore: strings.Fields(d.columns.Analytical)}
		p, test, err := s.read(columns)
		if err != nil {
			return err
		}
		theirs, theirError, err := timeCubist(rscript, s, columns)
		if err != nil {
			return err
		}
		ours, ourError := timeTree(p.Data, test)
		fmt.Printf("%s, fit and predict: tree %.2f ms (RMSE %.4g), Cubist %.2f ms (RMSE %.4g): %.1f times as fast, target %d\n",
			d.title, 1000*ours, ourError, 1000*theirs, theirError, theirs/ours, leastSpeedup)
		if theirs < leastSpeedup*ours {
			misses = errors.Join(misses, fmt.Errorf("%s: the tree is not %d times as fast as Cubist", d.title, leastSpeedup))
		}
	}
	return misses
}

func timeCubist(rscript string, s split, c fit.Columns) (seconds, testError float64, err error) {
	cmd := exec.Command(rscript, append([]string{"-", s.trainPath, s.testPath, c.Target}, c.Ignore...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(cubist+"\n"), os.Stderr
	out, err := cmd.Output()
	if err == nil {
		_, err = fmt.Sscan(string(out), &seconds, &testError)
	}
	if err != nil {
		return 0, 0, fmt.Errorf("timing Cubist (-rscript names an R that has it): %w", err)
	}
	return seconds, testError, nil
}

func timeTree(train, test ensemble.Data) (seconds, testError float64) {
	const runs = 300
	predictions, start := make([]float64, len(test.Y)), cpuTime()
	for range runs {
		m := trainer.Tree{}.Fit(trainer.Data{X: train.X, Y: train.Y})
		for i, x := range test.X {
			predictions[i] = m.Predict(x)
		}
	}
	return (cpuTime() - start).Seconds() / runs, rmse(predictions, test.Y)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // cannot fail for this process
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
