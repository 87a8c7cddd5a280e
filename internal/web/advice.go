package web

import (
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"

	"qosd/internal/capacity"
)

func whatIf(p *published, values url.Values) (capacity.Answer, error) {
	question, err := parseQuestion(values)
	if err != nil {
		return capacity.Answer{}, err
	}
	return p.Advice.WhatIf(question)
}

func curve(p *published, values url.Values) (capacity.Curve, error) {
	question, err := parseQuestion(values)
	if err != nil {
		return capacity.Curve{}, err
	}
	return p.Advice.Curve(question)
}

func headroom(p *published, _ url.Values) ([]capacity.Headroom, error) {
	return append([]capacity.Headroom{}, p.Advice.Headroom()...), nil
}

func recommend(p *published, values url.Values) ([]capacity.Recommendation, error) {
	list, err := p.Advice.Recommend(values.Get("vm"))
	return append([]capacity.Recommendation{}, list...), err
}

func parseQuestion(values url.Values) (capacity.Question, error) {
	q := capacity.Question{Service: values.Get("service"), Set: map[string]float64{}}
	if q.Service == "" {
		return q, errNoService
	}
	var err error
	if text := values.Get("workload_factor"); values.Has("workload_factor") {
		if q.WorkloadFactor, err = strconv.ParseFloat(text, 64); err != nil || !(q.WorkloadFactor > 0) || math.IsInf(q.WorkloadFactor, 0) {
			return q, fmt.Errorf("workload_factor must be a number above zero, not %q", text)
		}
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
