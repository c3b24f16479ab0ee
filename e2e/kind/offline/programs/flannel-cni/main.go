// Command flannel-cni stands in for flannel's CNI plugin, whose module the Go
// module proxy does not serve. It has the same job: turn the subnet that
// flanneld leased into a configuration for the bridge plugin, and call that.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

const subnetFile = "/run/flannel/subnet.env"

type object = map[string]any

func main() {
	err := run()
	if err == nil {
		return
	}
	// A bridge plugin that failed has printed its own error.
	if _, reported := errors.AsType[*exec.ExitError](err); !reported {
		_ = json.NewEncoder(os.Stdout).Encode(object{"code": 999, "msg": err.Error()})
	}
	os.Exit(1)
}

func run() error {
	command := os.Getenv("CNI_COMMAND")
	if command == "VERSION" {
		return callBridge(object{})
	}
	var request struct {
		CNIVersion string
		Name       string
		Delegate   object
		PrevResult object
	}
	if err := json.NewDecoder(os.Stdin).Decode(&request); err != nil {
		return fmt.Errorf("read network configuration: %w", err)
	}
	config, err := bridgeConfig()
	if command == "DEL" && errors.Is(err, fs.ErrNotExist) {
		return nil // With no subnet yet, nothing was added.
	}
	if err != nil {
		return err
	}
	config["cniVersion"], config["name"] = request.CNIVersion, request.Name
	if request.PrevResult != nil {
		config["prevResult"] = request.PrevResult
	}
	maps.Copy(config, request.Delegate)
	return callBridge(config)
}

func bridgeConfig() (object, error) {
	text, err := os.ReadFile(subnetFile)
	if err != nil {
		return nil, err
	}
	env := map[string]string{}
	for line := range strings.FieldsSeq(string(text)) {
		key, value, _ := strings.Cut(line, "=")
		env[key] = value
	}
	subnet, err := netip.ParsePrefix(env["FLANNEL_SUBNET"])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", subnetFile, err)
	}
	mtu, err := strconv.Atoi(env["FLANNEL_MTU"])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", subnetFile, err)
	}
	return object{
		"type":      "bridge",
		"isGateway": true,
		"mtu":       mtu,
		"ipMasq":    env["FLANNEL_IPMASQ"] != "true",
		"ipam": object{
			"type":   "host-local",
			"ranges": [][]object{{{"subnet": subnet.Masked()}}},
			"routes": []object{{"dst": env["FLANNEL_NETWORK"]}},
		},
	}, nil
}

func callBridge(config object) error {
	input, err := json.Marshal(config)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	bridge := exec.Command(filepath.Join(filepath.Dir(self), "bridge"))
	bridge.Stdin, bridge.Stdout, bridge.Stderr = bytes.NewReader(input), os.Stdout, os.Stderr
	return bridge.Run()
}
