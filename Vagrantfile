# One machine with k3s or kubeadm, and addons from `bootstrap up`.
# docs/vagrant.md lists the variables.

distro = ENV.fetch("DISTRO", "k3s")
abort "DISTRO is #{distro.inspect}, not k3s or kubeadm" unless %w[k3s kubeadm].include?(distro)

# A machine's first interface is a NAT, so the cluster uses a second one.
node_ip = ENV.fetch("NODE_IP", "192.168.56.10")

Vagrant.configure("2") do |config|
  config.vm.box = ENV.fetch("BOX", "debian/bookworm64")
  config.vm.hostname = "bootstrap"
  config.vm.network "private_network", ip: node_ip
  # Files are uploaded instead: a shared folder needs guest additions or NFS.
  config.vm.synced_folder ".", "/vagrant", disabled: true

  %w[virtualbox libvirt].each do |provider|
    config.vm.provider provider do |machine|
      machine.cpus = 2
      machine.memory = 4096
    end
  end

  # For vagrant/e2e.sh, whose machine is a container that holds kubeadm.
  if (image = ENV["MACHINE_IMAGE"])
    config.vm.provider "docker" do |container, override|
      override.vm.box = nil
      container.image = image
      container.has_ssh = true
      container.create_args = %w[--pull=never --privileged --cgroupns=private --tty --tmpfs=/run --volume=/var]
    end
  end

  config.trigger.before :up, :provision, :reload do |trigger|
    trigger.info = "Building bootstrap for the machine"
    trigger.run = { path: "vagrant/stage.sh" }
  end

  env = { "DISTRO" => distro, "NODE_IP" => node_ip }
  config.vm.provision "upload", type: "file", source: "vagrant/staged", destination: "bootstrap"
  config.vm.provision "distro", type: "shell", path: "vagrant/keep-distro.sh", env: env
  config.vm.provision "install", type: "shell", path: "vagrant/install-#{distro}.sh", env: env
  config.vm.provision "init", type: "shell", path: "vagrant/init-kubeadm.sh", env: env if distro == "kubeadm"
  config.vm.provision "addons", type: "shell", path: "vagrant/addons.sh", env: env
end
