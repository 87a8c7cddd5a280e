<domain type="xen">
  <name>busy</name>
  <memory unit="MiB">256</memory>
  <vcpu>1</vcpu>
  <os>
    <type>linux</type>
    <kernel>/guest/vmlinuz</kernel>
    <initrd>/guest/initrd</initrd>
    <cmdline>quiet mitigations=off</cmdline>
  </os>
  <devices>
    <disk type="block" device="disk">
      <driver name="phy" type="raw"/>
      <source dev="/dev/loop0"/>
      <target dev="xvda" bus="xen"/>
    </disk>
  </devices>
</domain>
