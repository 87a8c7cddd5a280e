package web

import (
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"

	"qosd/internal/advice"
)

func whatIf(p *published, values url.Values) (advice.Answer, error) {
	question, err := parseQuestion(values)
	if err != nil {
		return advice.Answer{}, err
	}
	return p.Advice.WhatIf(question)
}

func curve(p *published, values url.Values) (advice.Curve, error) {
	question, err := parseQuestion(values)
	if err != nil {
		return advice.Curve{}, err
	}
	return p.Advice.Curve(question)
}

func headroom(p *published, _ url.Values) ([]advice.Headroom, error) {
	return append([]advice.Headroom{}, p.Advice.Headroom()...), nil
}

func recommend(p *published, values url.Values) ([]advice.Recommendation, error) {
	list, err := p.Advice.Recommend(values.Get("vm"))
	return append([]advice.Recommendation{}, list...), err
}

func parseQuestion(values url.Values) (advice.Question, error) {
	q := advice.Question{Service: values.Get("service"), Set: map[string]float64{}}
	if q.Service == "" {
		return q, errNoService
	}
	var err error
	if values.Has("workload_factor") {
		if q.WorkloadFactor, err = parsePositive("workload_factor", values.Get("workload_factor")); err != nil {
			return q, err
		}
	}
	for _, setting := range values["set"] {
		// A VM's name may hold "=", and a number cannot.
		at := strings.LastIndexByte(setting, '=')
		if at < 1 {
			return q, fmt.Errorf("set must look like VM/cpu_limit=4, not %q", setting)
		}
		if q.Set[setting[:at]], err = parsePositive(setting[:at], setting[at+1:]); err != nil {
			return q, err
		}
	}
	return q, nil
}

func parsePositive(name, text string) (float64, error) {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || !(v > 0) || math.IsInf(v, 0) {
		return 0, fmt.Errorf("%s must be a number above zero, not %q", name, text)
	}
	return v, nil
}
