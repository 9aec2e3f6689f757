name: hmsync
version: 1.0.0
description: Encrypted memory that follows you across devices and agents
