<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS sends through 512 KiB of shared memory, which one posterior or raw image overflows.
     Whatever is sent beside it is then lost, or repeated up to 3 s late. This adds a larger
     segment, and leaves the network transports as they are. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_segment</transport_id>
      <type>SHM</type>
      <segment_size>25165824</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_messages" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_segment</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
