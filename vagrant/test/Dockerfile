# The offline node image, made into what Vagrant expects of a box.
ARG NODE_IMAGE
FROM $NODE_IMAGE
ARG PUBLIC_KEY

RUN useradd --create-home --shell /bin/bash --password '*' vagrant \
 && echo 'vagrant ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/vagrant \
 && mkdir /home/vagrant/.ssh \
 && echo "$PUBLIC_KEY" >/home/vagrant/.ssh/authorized_keys \
 && chown -R vagrant: /home/vagrant

# On a real machine, this comes with kubeadm's packages.
RUN cp /usr/lib/cni/bridge /opt/cni/bin/

# kubeadm pulls any image that it doesn't find, so nobody gets in before the import ends.
RUN systemctl enable ssh \
 && mkdir /etc/systemd/system/ssh.service.d \
 && printf '[Unit]\nAfter=import-images.service\n' >/etc/systemd/system/ssh.service.d/images.conf
