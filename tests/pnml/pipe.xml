<?xml version="1.0" encoding="iso-8859-1"?>
<pnml><net id="Workshop" type="P/T net">
  <definition id="wear" name="wear" expression="0.25"/>
  <place id="P0"><name><value>Gerät in Betrieb</value></name><initialMarking><value>Default,3</value></initialMarking></place>
  <place id="P1"><name><value>none</value></name><initialMarking><value>Default,0,Red,0</value></initialMarking><capacity><value>2</value></capacity></place>
  <place id="P2"><name><value>2nd stage</value></name><capacity><value>0</value></capacity></place>
  <transition id="T0"><name><value>fail</value></name><rate><value>wear</value></rate><timed><value>true</value></timed><infiniteServer><value>true</value></infiniteServer></transition>
  <transition id="T1"><name><value>pick</value></name><rate><value>2.0</value></rate><timed><value>false</value></timed><priority><value>3</value></priority></transition>
  <transition id="T2"><name><value>pick</value></name><rate><value>1 + #(P1) / 2</value></rate><timed><value>true</value></timed></transition>
  <transition id="T3"><name><value>odd</value></name><rate><value>cap(P1)</value></rate><timed><value>true</value></timed></transition>
  <arc id="a0" source="P0" target="T0"><inscription><value>Default,1</value></inscription><type value="normal"/></arc>
  <arc id="a1" source="T0" target="P1"/>
  <arc id="a2" source="P1" target="T1"/>
  <arc id="a3" source="P2" target="T1"><inscription><value/></inscription><type value="inhibitor"/></arc>
  <arc id="a4" source="T1" target="P2"><inscription><value>2</value></inscription></arc>
  <arc id="a5" source="P2" target="T2"><inscription><value>2</value></inscription></arc>
  <arc id="a6" source="T2" target="P0"><inscription><value>#(P2)</value></inscription></arc>
  <arc id="a7" source="P1" target="T3"><type value="reset"/></arc>
</net></pnml>
