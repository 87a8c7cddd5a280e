package web

import (
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/web/api"
)

func whatIf(q question) (capacity.Answer, error) {
	asked, err := parseQuestion(q.Values)
	if err != nil {
		return capacity.Answer{}, err
	}
	return q.Advice.WhatIf(asked)
}

func curve(q question) (capacity.Curve, error) {
	asked, err := parseQuestion(q.Values)
	if err != nil {
		return capacity.Curve{}, err
	}
	return q.Advice.Curve(asked)
}

func headroom(q question) ([]capacity.Headroom, error) {
	return append([]capacity.Headroom{}, q.Advice.Headroom()...), nil
}

func recommend(q question) ([]capacity.Recommendation, error) {
	asked := capacity.SizeQuestion{VM: q.Get("vm")}
	var err error
	if asked.WorkloadFactor, err = parseFactor(q.Values); err != nil {
		return nil, err
	}
	if text := q.Get("date"); text != "" {
		if asked.Date, err = api.ParseTime(text, time.Now()); err != nil {
			return nil, fmt.Errorf("date: %w", err)
		}
	}
	list, err := q.Advice.RecommendFor(asked)
	return append([]capacity.Recommendation{}, list...), err
}

func shortages(q question) ([]capacity.Shortage, error) {
	return append([]capacity.Shortage{}, q.Advice.Shortages()...), nil
}

// parseFactor returns zero if there is no workload_factor.
func parseFactor(values url.Values) (float64, error) {
	if !values.Has("workload_factor") {
		return 0, nil
	}
	text := values.Get("workload_factor")
	factor, err := strconv.ParseFloat(text, 64)
	if err != nil || !(factor > 0) || math.IsInf(factor, 0) {
		return 0, fmt.Errorf("workload_factor must be a number above zero, not %q", text)
	}
	return factor, nil
}

func parseQuestion(values url.Values) (capacity.Question, error) {
	q := capacity.Question{Service: values.Get("service"), Set: map[string]float64{}}
	if q.Service == "" {
		return q, errNoService
	}
	var err error
	if q.WorkloadFactor, err = parseFactor(values); err != nil {
		return q, err
	}
	for _, setting := range values["set"] {
		// A VM's name may hold "=", and a number cannot.
		at := strings.LastIndexByte(setting, '=')
		if at < 1 {
			return q, fmt.Errorf("set must look like VM/cpu_limit=4, not %q", setting)
		}
		name, text := setting[:at], setting[at+1:]
		if q.Set[name], err = strconv.ParseFloat(text, 64); err != nil {
			return q, fmt.Errorf("%s must be a number, not %q", name, text)
		}
	}
	return q, nil
}
