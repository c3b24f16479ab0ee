package testcluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// aggregatedType is the only aggregated form that client-go reads. A server
// older than 1.30 lacks it, and answers in the legacy form.
const aggregatedType = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"

// discoveryQuestion names one discovery document.
type discoveryQuestion struct {
	path       string
	aggregated bool
}

type discoveryAnswer struct {
	status      int
	contentType string
	body        []byte
}

func questionOf(req *http.Request) discoveryQuestion {
	clean := path.Clean(req.URL.Path)
	isRoot := clean == "/api" || clean == "/apis"
	return discoveryQuestion{path: clean, aggregated: isRoot && strings.Contains(req.Header.Get("Accept"), "v=v2;as=APIGroupDiscoveryList")}
}

// ask makes a request of its own, so that the answer is whole and in JSON
// whatever ETag or encoding the client offered.
func (q discoveryQuestion) ask(ctx context.Context, server http.Handler) discoveryAnswer {
	req := httptest.NewRequestWithContext(ctx, http.MethodGet, q.path, nil)
	req.Header.Set("Accept", "application/json")
	if q.aggregated {
		req.Header.Set("Accept", aggregatedType+",application/json")
	}
	recorder := httptest.NewRecorder()
	server.ServeHTTP(recorder, req)
	return discoveryAnswer{status: recorder.Code, contentType: recorder.Header().Get("Content-Type"), body: recorder.Body.Bytes()}
}

// send gives no ETag, with which a client would keep a false answer for good.
func (a discoveryAnswer) send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", a.contentType)
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(a.status)
	_, _ = w.Write(a.body)
}

// HideKind drops a kind from discovery while its group stays listed, as happens
// just after a CRD is Established. Requests for its objects still succeed.
func (p *Proxy) HideKind(group, kind string) (reveal func()) {
	return p.intercept(hidingLayer, func(r Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		question := questionOf(req)
		listsKinds := question.aggregated || r.Group == group && r.Version != ""
		if !r.IsDiscovery || !listsKinds {
			next.ServeHTTP(w, req)
			return
		}
		answer := question.ask(req.Context(), next)
		if answer.status != http.StatusOK {
			answer.send(w)
			return
		}
		hide := hideInResourceList
		if question.aggregated {
			hide = hideInAggregated
		}
		document, hidden, err := hide(answer.body, group, kind)
		if err == nil && hidden {
			p.count(FaultHiddenKind)
			answer.body, err = json.Marshal(document)
		}
		if err != nil {
			http.Error(w, "hide "+kind+": "+err.Error(), http.StatusInternalServerError)
			return
		}
		answer.send(w)
	})
}

func hideInAggregated(body []byte, group, kind string) (document any, hidden bool, err error) {
	var list apidiscoveryv2.APIGroupDiscoveryList
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, false, err
	}
	for _, item := range list.Items {
		if item.Name != group {
			continue
		}
		for i, version := range item.Versions {
			item.Versions[i].Resources = slices.DeleteFunc(version.Resources, func(r apidiscoveryv2.APIResourceDiscovery) bool {
				return r.ResponseKind != nil && r.ResponseKind.Kind == kind
			})
			hidden = hidden || len(item.Versions[i].Resources) < len(version.Resources)
		}
	}
	return list, hidden, nil
}

func hideInResourceList(body []byte, _, kind string) (document any, hidden bool, err error) {
	var list metav1.APIResourceList
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, false, err
	}
	i := slices.IndexFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Kind == kind && !strings.Contains(r.Name, "/") })
	if i < 0 {
		return list, false, nil
	}
	plural := list.APIResources[i].Name
	list.APIResources = slices.DeleteFunc(list.APIResources, func(r metav1.APIResource) bool {
		return r.Name == plural || strings.HasPrefix(r.Name, plural+"/")
	})
	return list, true, nil
}

// FreezeDiscovery keeps serving the discovery documents as they are now. If
// they cannot be read, discovery answers 500 with the reason until the thaw.
func (p *Proxy) FreezeDiscovery() (thaw func()) {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	answers, err := snapshotDiscovery(ctx, p.upstream)

	return p.intercept(freezingLayer, func(r Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if !r.IsDiscovery {
			next.ServeHTTP(w, req)
			return
		}
		p.count(FaultFrozenDiscovery)
		switch answer, known := answers[questionOf(req)]; {
		case err != nil:
			http.Error(w, "freeze discovery: "+err.Error(), http.StatusInternalServerError)
		case known:
			answer.send(w)
		default:
			http.NotFound(w, req)
		}
	})
}

func snapshotDiscovery(ctx context.Context, server http.Handler) (map[discoveryQuestion]discoveryAnswer, error) {
	answers := map[discoveryQuestion]discoveryAnswer{}
	record := func(path string, aggregated bool) discoveryAnswer {
		question := discoveryQuestion{path: path, aggregated: aggregated}
		answers[question] = question.ask(ctx, server)
		return answers[question]
	}
	record("/api", true)
	record("/apis", true)
	record("/api", false)
	record("/api/v1", false)

	var list metav1.APIGroupList
	answer := record("/apis", false)
	if answer.status != http.StatusOK {
		return nil, fmt.Errorf("get /apis: status %d", answer.status)
	}
	if err := json.Unmarshal(answer.body, &list); err != nil {
		return nil, err
	}
	for _, group := range list.Groups {
		record("/apis/"+group.Name, false)
		for _, version := range group.Versions {
			record("/apis/"+version.GroupVersion, false)
		}
	}
	return answers, nil
}
