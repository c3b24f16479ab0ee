package testcluster

import (
	"encoding/json"
	"io"
	"net/http"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Webhook is the TLS server behind one Service. It takes connections only while
// the Service has a ready endpoint. Unless told otherwise it admits everything,
// and converts an object by changing its apiVersion.
type Webhook struct {
	mu       sync.Mutex
	refusing bool
	refused  int
	calls    int
	review   func(*admissionv1.AdmissionRequest) error
	handler  http.Handler
}

type webhookSet struct {
	mu        sync.Mutex
	byService map[types.NamespacedName]*Webhook
}

// Webhook returns the server behind a Service, which need not exist yet.
func (c *Cluster) Webhook(namespace, service string) *Webhook {
	c.webhooks.mu.Lock()
	defer c.webhooks.mu.Unlock()
	if c.webhooks.byService == nil {
		c.webhooks.byService = map[types.NamespacedName]*Webhook{}
	}
	key := types.NamespacedName{Namespace: namespace, Name: service}
	if c.webhooks.byService[key] == nil {
		c.webhooks.byService[key] = &Webhook{}
	}
	return c.webhooks.byService[key]
}

// ServeService puts h behind a Service in place of the stand-in webhook. The
// Service's Webhook still refuses connections and counts calls.
func (c *Cluster) ServeService(namespace, service string, h http.Handler) {
	w := c.Webhook(namespace, service)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.handler = h
}

// Refuse sets whether connections are refused even though a pod is Ready.
func (w *Webhook) Refuse(refuse bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refusing = refuse
}

// Refused counts connections that were refused, by Refuse or for want of a ready endpoint.
func (w *Webhook) Refused() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.refused
}

// Review sets the judge of admission requests: an error is a denial with that
// message. It is called concurrently. Nil admits everything.
func (w *Webhook) Review(review func(*admissionv1.AdmissionRequest) error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.review = review
}

// Calls counts the requests that arrived.
func (w *Webhook) Calls() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.calls
}

func (w *Webhook) connect(hasReadyEndpoint bool) (_ http.Handler, accepted bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.refusing || !hasReadyEndpoint {
		w.refused++
		return nil, false
	}
	return http.HandlerFunc(w.serve), true
}

func (w *Webhook) serve(response http.ResponseWriter, request *http.Request) {
	w.mu.Lock()
	w.calls++
	handler, review := w.handler, w.review
	w.mu.Unlock()
	if handler != nil {
		handler.ServeHTTP(response, request)
		return
	}

	var kind metav1.TypeMeta
	body, err := io.ReadAll(request.Body)
	if err != nil || json.Unmarshal(body, &kind) != nil {
		// Not a review: an APIService, say, for which nothing stands here.
		panic(http.ErrAbortHandler)
	}
	var answer any
	if kind.Kind == "ConversionReview" {
		answer, err = convert(body)
	} else {
		answer, err = admit(body, review)
	}
	if err != nil {
		http.Error(response, err.Error(), http.StatusBadRequest)
		return
	}
	writeJSON(response, http.StatusOK, answer)
}

func admit(body []byte, judge func(*admissionv1.AdmissionRequest) error) (*admissionv1.AdmissionReview, error) {
	review := admissionv1.AdmissionReview{Request: &admissionv1.AdmissionRequest{}}
	if err := json.Unmarshal(body, &review); err != nil {
		return nil, err
	}
	verdict := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	if judge != nil {
		if denial := judge(review.Request); denial != nil {
			verdict.Allowed = false
			verdict.Result = &metav1.Status{Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: denial.Error()}
		}
	}
	return &admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: verdict}, nil
}

func convert(body []byte) (*apiextensionsv1.ConversionReview, error) {
	review := apiextensionsv1.ConversionReview{Request: &apiextensionsv1.ConversionRequest{}}
	if err := json.Unmarshal(body, &review); err != nil {
		return nil, err
	}
	result := &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(raw.Raw); err != nil {
			return nil, err
		}
		object.SetAPIVersion(review.Request.DesiredAPIVersion)
		result.ConvertedObjects = append(result.ConvertedObjects, runtime.RawExtension{Object: object})
	}
	return &apiextensionsv1.ConversionReview{TypeMeta: review.TypeMeta, Response: result}, nil
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // It fails only when the client has gone.
}
